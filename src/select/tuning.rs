//! The thresholds that the choice of kernels rests on. They were measured on an H100.

pub struct Tuning {
    /// The threads of a block, unless there is a reason for another number.
    pub block_threads: u32,
    /// The most expression nodes in a body that is worth repeating in one thread.
    pub light_nodes: usize,
    /// The most in all those copies together, where a division or a tested subscript counts as many.
    pub most_repeated_nodes: u32,
    /// The shared memory that a block's own copies of histograms may take.
    pub bins_bytes: u32,
    /// How many updates a bin must get for a copy in each block to repay its merging.
    pub updates_per_bin: u32,
    /// The scratch memory that the threads' large private arrays may take together, unless one thread needs more.
    pub private_bytes: u32,
    /// How many times as much they may take where a thread runs a whole recurrence, and so many must run at once.
    pub sweeping_copies: u32,
    /// The scratch memory that the partial results of a split-K product may take.
    pub split_k_bytes: u32,
    /// Enough blocks for each multiprocessor to even out their finishing times, when each leaves a partial result.
    pub reducing_blocks: u32,
    /// How many vectors of a row a lane takes, where the row is long enough.
    pub vectors_per_lane: u32,
    /// The shortest row of a stencil that is streamed, and the shortest run of stores that is worth a transposing tile.
    pub streaming_width: u32,
    pub transposing_width: u32,
    /// The length assumed for a loop whose bounds are data.
    pub unknown_length: u32,
    /// What one multiprocessor gets from device memory and from the caches, and the instructions of its lanes.
    pub memory_bytes_per_ns: u32,
    pub cache_bytes_per_ns: u32,
    pub operations_per_ns: u32,
    /// What an instruction adds to the time of a thread that runs alone, and what an iteration's loads do.
    pub operation_ns: u32,
    pub load_ns: u32,
    /// The wait for a tile's first operands and for its last stores.
    pub tile_start_ns: u32,
    /// How often a host loop can launch a kernel.
    pub launch_interval_ns: u32,
    /// A barrier for all blocks, and one for a single block, each with the wait for the loads after it.
    pub grid_barrier_ns: u32,
    pub block_barrier_ns: u32,
    /// How much longer a thread's chain takes just after a barrier, when no load is in the nearest cache.
    pub unhidden_latency: u32,
    /// A band that takes this many times as long as the work of its function needs gets a warning.
    pub cliff: u32,
}

pub const TUNING: Tuning = Tuning {
    block_threads: 256,
    light_nodes: 300,
    most_repeated_nodes: 6000,
    bins_bytes: 24 << 10,
    updates_per_bin: 64,
    private_bytes: 64 << 20,
    sweeping_copies: 8,
    split_k_bytes: 48 << 20,
    reducing_blocks: 32,
    vectors_per_lane: 4,
    streaming_width: 24,
    transposing_width: 5,
    unknown_length: 64,
    memory_bytes_per_ns: 23,
    cache_bytes_per_ns: 64,
    operations_per_ns: 200,
    operation_ns: 2,
    load_ns: 40,
    tile_start_ns: 2000,
    launch_interval_ns: 3900,
    grid_barrier_ns: 1350,
    block_barrier_ns: 150,
    unhidden_latency: 2,
    cliff: 30,
};
