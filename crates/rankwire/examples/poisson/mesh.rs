//! The built-in problem: triangles on the unit square, with irregular corners, diagonals and
//! conductivities. It stands in for a mesh file and a partitioner.

/// A node inside the square. Those on its edge are held at 0, and have no id.
pub type Id = u32;

/// A triangle's corners, and its terms of the matrix and of the right-hand side.
pub struct Triangle {
    pub nodes: [Option<Id>; 3],
    pub stiffness: [[f64; 3]; 3],
    pub load: f64,
}

pub struct Mesh {
    /// The cells along each side. Each is cut into two triangles.
    pub side: u32,
}

/// The output function of SplitMix64.
pub fn mix(word: u64) -> u64 {
    let step = |word: u64, (shift, factor): (u32, u64)| (word ^ word >> shift).wrapping_mul(factor);
    [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)].into_iter().fold(word, step)
}

/// A number from 0 to 1 that depends only on its arguments.
fn noise(kind: u64, [x, y]: [u32; 2]) -> f64 {
    (mix(kind << 48 | u64::from(x) << 24 | u64::from(y)) >> 11) as f64 / (1_u64 << 53) as f64
}

impl Mesh {
    /// The rank that owns a node.
    pub fn owner(&self, node: Id, ranks: usize) -> usize {
        node as usize * ranks / (self.side as usize + 1).pow(2)
    }

    pub fn triangles(&self) -> impl Iterator<Item = Triangle> {
        let cells = (0..self.side).flat_map(|y| (0..self.side).map(move |x| [x, y]));
        cells.flat_map(|cell @ [x, y]| {
            let mut corners = [[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1]];
            corners.rotate_left(usize::from(noise(1, cell) < 0.5));
            let [a, b, c, d] = corners;
            [self.triangle([a, b, c], noise(2, cell)), self.triangle([a, c, d], noise(3, cell))]
        })
    }

    /// Linear elements for -div(k grad u) = 1.
    fn triangle(&self, corners: [[u32; 2]; 3], roughness: f64) -> Triangle {
        let is_inside = |corner: [u32; 2]| corner.iter().all(|at| (1..self.side).contains(at));
        let points = corners.map(|corner| {
            let shift = |axis: u64| {
                if is_inside(corner) { 0.4 * noise(4 + axis, corner) - 0.2 } else { 0.0 }
            };
            [0, 1]
                .map(|axis| (f64::from(corner[axis as usize]) + shift(axis)) / f64::from(self.side))
        });
        let edges = [0, 1, 2]
            .map(|at| [0, 1].map(|axis| points[(at + 2) % 3][axis] - points[(at + 1) % 3][axis]));
        let area = (edges[0][0] * edges[1][1] - edges[0][1] * edges[1][0]) / 2.0;
        let scale = (0.3 + 2.9 * roughness) / (4.0 * area);
        Triangle {
            nodes: corners.map(|at @ [x, y]| is_inside(at).then_some(y * (self.side + 1) + x)),
            stiffness: edges
                .map(|row| edges.map(|edge| scale * (row[0] * edge[0] + row[1] * edge[1]))),
            load: area / 3.0,
        }
    }
}
