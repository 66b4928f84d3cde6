//! The thresholds that the choice of kernels rests on. They were measured on an H100.

pub struct Tuning {
    /// The threads of a block, unless there is a reason for another number.
    pub block_threads: u32,
    /// The most expression nodes in a body that is worth repeating in one thread.
    pub light_nodes: usize,
    /// The shared memory that a block's own copies of histograms may take.
    pub bins_bytes: u32,
    /// How many updates a bin must get for a copy in each block to repay its merging.
    pub updates_per_bin: u32,
    /// The scratch memory that the threads' large private arrays may take together, unless one thread needs more.
    pub private_bytes: u32,
    /// The scratch memory that the partial results of a split-K product may take.
    pub split_k_bytes: u32,
    /// Enough blocks for each multiprocessor to even out their finishing times, when each leaves a partial result.
    pub reducing_blocks: u32,
    /// How many vectors of a row a lane takes, where the row is long enough.
    pub vectors_per_lane: u32,
    /// The length assumed for a loop whose bounds are data.
    pub unknown_length: u32,
}

pub const TUNING: Tuning = Tuning {
    block_threads: 256,
    light_nodes: 300,
    bins_bytes: 24 << 10,
    updates_per_bin: 64,
    private_bytes: 64 << 20,
    split_k_bytes: 48 << 20,
    reducing_blocks: 32,
    vectors_per_lane: 4,
    unknown_length: 64,
};
