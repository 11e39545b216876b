"""Draws the heat of the last step of a series: python3 render.py run.h5 heat.png"""

import sys

import vtk

reader = vtk.vtkHDFReader(file_name=sys.argv[1])
reader.UpdateInformation()
reader.step = reader.number_of_steps - 1
reader.Update()
image = reader.GetOutput()
image.point_data.SetActiveScalars("heat")

colours = vtk.vtkColorTransferFunction()
low, high = image.scalar_range
for share, colour in [(0, (0.1, 0.05, 0.3)), (0.35, (0.75, 0.2, 0.35)), (1, (1, 0.95, 0.5))]:
    colours.AddRGBPoint(low + share * (high - low), *colour)
mapper = vtk.vtkDataSetMapper(lookup_table=colours, interpolate_scalars_before_mapping=True)
mapper.SetInputData(image)
block = vtk.vtkActor(mapper=mapper)
block.property.lighting = False
edges = vtk.vtkImageDataOutlineFilter()
edges.SetInputData(image)
outline = vtk.vtkActor(mapper=vtk.vtkPolyDataMapper(input_connection=edges.output_port))

bar = vtk.vtkScalarBarActor(lookup_table=colours, title="heat (J)", label_format="{:.0f}", unconstrained_font_size=True)
bar.position, bar.width, bar.height = (0.84, 0.15), 0.11, 0.7
for text in [bar.title_text_property, bar.label_text_property]:
    text.color, text.font_size, text.shadow, text.italic, text.bold = (0, 0, 0), 14, False, False, False

scene = vtk.vtkRenderer(background=(1, 1, 1))
for prop in [block, outline, bar]:
    scene.AddViewProp(prop)
scene.active_camera.position, scene.active_camera.view_up = (1, -1.3, 0.8), (0, 0, 1)
scene.ResetCamera()
scene.active_camera.Zoom(1.1)
scene.active_camera.SetWindowCenter(0.15, 0)
window = vtk.vtkRenderWindow(size=(440, 320), off_screen_rendering=True)
window.AddRenderer(scene)
window.Render()
picture = vtk.vtkWindowToImageFilter(input=window)
vtk.vtkPNGWriter(file_name=sys.argv[2], input_connection=picture.output_port, compression_level=9).Write()
