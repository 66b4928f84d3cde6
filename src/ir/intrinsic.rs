//! Operations that C does not have. `T` below is the type of the operands.

use super::{Dim, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Intrinsic {
    /// `(value)`, anywhere: a signed sum whose mathematical value fits the result type, although its parts may not.
    Fitting,
    /// `threadIdx`, as an `I32`.
    ThreadIndex(Dim),
    /// `blockIdx`, as an `I32`.
    BlockIndex(Dim),
    /// `blockDim`, as an `I32`.
    BlockSize(Dim),
    /// `gridDim`, as an `I32`.
    GridSize(Dim),
    /// `__syncthreads()`.
    Barrier,
    /// `(lanes)`: a barrier for a thread group, which is a whole block or a power of two of adjacent lanes of one warp.
    GroupBarrier,
    /// `(value, distance, lanes)`: the value of the group's lane whose number is this one's xor `distance`, below 32.
    GroupShuffle,
    /// `(value, lanes)`: in lane `n` of each warp of a block, the value of the first lane of warp `n % warps`.
    DealWarps,
    /// `(&registers[first], &memory[first])`: reads this many elements with the widest aligned accesses. A third
    /// argument, `true`, says that the caches should rather keep other data.
    LoadVector(u32),
    /// `(&memory[first], &registers[first])`: the reverse of `LoadVector`.
    StoreVector(u32),
    /// `(&shared[first], &memory[first])`: starts to copy this many elements, which are 4, 8 or 16 aligned bytes.
    CopyAsync(u32),
    /// Waits for this thread's `CopyAsync`s.
    AwaitCopies,
    /// `(&cell, value)`: combines the value into a cell that other threads update too.
    Atomic(Combiner),
    /// `(&cell)`: reads a cell that other blocks may be changing.
    LoadFresh,
    /// `(&element)`: asks the caches to fetch an element that some block will soon read.
    Prefetch,
    /// `(&element, is_last)`: `Prefetch` for a row's first or last element, if its sector reaches past the row.
    PrefetchRowEnd,
    /// `(&counter)`: numbers the blocks in the order in which they start. The whole block calls it.
    Ticket,
    /// `(&flag, wanted)`: waits until another block has announced at least this `I64`.
    AwaitProgress,
    /// `(&flag, progress)`: lets the blocks that wait for it see what this one wrote before its last barrier.
    AnnounceProgress,
    /// `(value, identity, &total)`: the combination of the earlier lanes' values. `total` gets the whole warp's.
    WarpPrefix(Combiner),
    /// `(flag, &total)`: `WarpPrefix` for a sum of `Bool`s, as an `I32`.
    WarpCount,
    /// `(value, lane)`: the value of that lane of the warp.
    OfLane,
    /// `(value, is_source)`: the value of the one lane of the warp that is the source.
    FromLane,
    /// `(sums, row_factors, column_factors)`: adds four steps of a product to a warp's sums. All are arrays of `F64`.
    WarpProduct,
    /// `(warp_total, identity, start, &slots, tile, tiles, may_skip)`: the combination of `start` with all earlier
    /// tiles and with this block's earlier warps. The whole block calls it.
    TilePrefix(Combiner),
    /// `(&map, sources, &total, is_first)`, for a recurrence of this many variables. `map` comes with the lane's own,
    /// and leaves with what precedes that since the first round. `total` moves past the round.
    RoundMaps(u32),
    /// `(&result, &map, &values)`: what the map makes of the values.
    ApplyMap(u32),
    /// `(&values, &total, &slots, tile, tiles)`: moves the values past all earlier tiles and this block's earlier warps.
    TileValues(u32),
    /// `(&before, &values, &total)`: `before` gets the values past the earlier warps, and `values` move past the block.
    BlockValues(u32),
    /// `(&words)`: the block's rank among those that run together, or -1. The whole block calls it, and the next two.
    JoinGrid,
    /// `(&words)`: how many blocks run together.
    GridMembers,
    /// `(&words, members, count)`: a barrier for those blocks. `count` numbers the barriers from 1.
    GridBarrier,
    /// `(subscript, extent, &note, line)`: whether the subscript is in range. If not, it records the line.
    Inside,
    /// `(x, y)`: the quotient of two `F32`s, with no branch. Its last bit may differ for tiny values.
    Divide,
    /// `(x)`: `rsqrtf` of a value that is not denormal.
    RsqrtNormal,

    /// In a host plan, as a `Size`: the device address of an array parameter.
    ArrayAddress(VarId),
    /// In a host plan, as a `Size`: the number of multiprocessors.
    Multiprocessors,
    /// In a host plan, as a `Size`: how many threads one multiprocessor holds at once.
    ThreadsPerMultiprocessor,
    /// In a host plan, `(size)`: the least power of two that is at least `size` and at least 1.
    PowerOfTwoAbove,
}

/// An associative and commutative operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Combiner {
    Add,
    Mul,
    /// On floats it ignores a NaN, like `fmin`.
    Min,
    /// On floats it ignores a NaN, like `fmax`.
    Max,
    BitAnd,
    BitOr,
    BitXor,
}

impl Intrinsic {
    /// Whether a call must stay even when its result is not used.
    pub fn has_effect(self) -> bool {
        use Intrinsic::*;
        !matches!(
            self,
            ThreadIndex(_) | BlockIndex(_) | BlockSize(_) | GridSize(_) | Divide | RsqrtNormal | LoadFresh | Fitting
        )
    }
}
