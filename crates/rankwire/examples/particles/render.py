"""Draws surfaces of equal heat in the last step of a series: python3 render.py run.h5 heat.png"""

import sys

import vtk

reader = vtk.vtkHDFReader(file_name=sys.argv[1])
reader.UpdateInformation()
reader.step = reader.number_of_steps - 1
reader.Update()
image = reader.GetOutput()
image.point_data.SetActiveScalars("heat")

scene = vtk.vtkRenderer(background=(1, 1, 1))
for heat, colour, opacity in [(7, (0.3, 0.4, 0.8), 0.2), (14, (1, 0.65, 0.2), 0.6), (28, (0.85, 0.1, 0.1), 1)]:
    surface = vtk.vtkFlyingEdges3D(input_data=image)
    surface.SetValue(0, heat)
    actor = vtk.vtkActor(mapper=vtk.vtkPolyDataMapper(input_connection=surface.output_port, scalar_visibility=False))
    actor.property.color, actor.property.opacity, actor.property.ambient = colour, opacity, 0.3
    scene.AddActor(actor)
edges = vtk.vtkImageDataOutlineFilter(input_data=image)
outline = vtk.vtkActor(mapper=vtk.vtkPolyDataMapper(input_connection=edges.output_port))
outline.property.color = (0.3, 0.3, 0.3)
scene.AddActor(outline)

scene.active_camera.position, scene.active_camera.view_up = (0.6, -1.3, 0.6), (0, 0, 1)
scene.ResetCamera()
scene.active_camera.Zoom(1.12)
window = vtk.vtkRenderWindow(size=(360, 300), off_screen_rendering=True)
window.AddRenderer(scene)
window.Render()
picture = vtk.vtkWindowToImageFilter(input=window)
vtk.vtkPNGWriter(file_name=sys.argv[2], input_connection=picture.output_port, compression_level=9).Write()
