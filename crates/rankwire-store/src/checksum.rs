//! How a file is cut into the blocks that have a checksum each.

/// The bytes that one checksum covers. A file's last block may be shorter.
pub const BLOCK: u64 = 64 << 10;
/// The bytes of one checksum.
pub const STRIDE: u64 = 4;

/// The number of blocks in a file of `size` bytes.
pub fn blocks(size: u64) -> u64 {
    size.div_ceil(BLOCK)
}

/// The length of block number `block` of a file of `size` bytes.
pub fn block_len(block: u64, size: u64) -> u64 {
    BLOCK.min(size - block * BLOCK)
}
