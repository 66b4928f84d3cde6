//! How kernels spell the intrinsics, and the device code behind them.

use crate::ir::Intrinsic;

/// A piece of device code for `namespace lp`. A helper needs only helpers that come before it in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Helper {
    Divisor,
    Bits,
    Combiners,
    Vector,
    CopyAsync,
    ThreadGroup,
    Atomic,
    AtomicWide,
    Fresh,
    Prefetch,
    PrefetchRowEnd,
    WarpPrefix,
    WarpCount,
    FromLane,
    WarpProduct,
    Ticket,
    TilePrefix,
    Progress,
    Maps,
    TileValues,
    BlockValues,
    Grid,
    Inside,
    Divide,
    RsqrtNormal,
    Resident,
}

impl Helper {
    pub fn text(self) -> &'static str {
        match self {
            Self::Divisor => include_str!("device/divisor.cuh"),
            Self::Bits => include_str!("device/bits.cuh"),
            Self::Combiners => include_str!("device/combiners.cuh"),
            Self::Vector => include_str!("device/vector.cuh"),
            Self::CopyAsync => include_str!("device/copy_async.cuh"),
            Self::ThreadGroup => include_str!("device/thread_group.cuh"),
            Self::Atomic => include_str!("device/atomic.cuh"),
            Self::AtomicWide => include_str!("device/atomic_wide.cuh"),
            Self::Fresh => include_str!("device/fresh.cuh"),
            Self::Prefetch => include_str!("device/prefetch.cuh"),
            Self::PrefetchRowEnd => include_str!("device/prefetch_row_end.cuh"),
            Self::WarpPrefix => include_str!("device/warp_prefix.cuh"),
            Self::WarpCount => include_str!("device/warp_count.cuh"),
            Self::FromLane => include_str!("device/from_lane.cuh"),
            Self::WarpProduct => include_str!("device/warp_product.cuh"),
            Self::Ticket => include_str!("device/ticket.cuh"),
            Self::TilePrefix => include_str!("device/tile_prefix.cuh"),
            Self::Progress => include_str!("device/progress.cuh"),
            Self::Maps => include_str!("device/maps.cuh"),
            Self::TileValues => include_str!("device/tile_values.cuh"),
            Self::BlockValues => include_str!("device/block_values.cuh"),
            Self::Grid => include_str!("device/grid.cuh"),
            Self::Inside => include_str!("device/inside.cuh"),
            Self::Divide => include_str!("device/divide.cuh"),
            Self::RsqrtNormal => include_str!("device/rsqrt_normal.cuh"),
            Self::Resident => include_str!("device/resident.cuh"),
        }
    }
}

pub struct Spelling {
    /// A function to call, or one of CUDA's unsigned index variables.
    pub function: String,
    /// All the helpers that it needs.
    pub helpers: &'static [Helper],
}

/// The spelling of an intrinsic in a kernel.
pub fn spell(intrinsic: Intrinsic) -> Spelling {
    use Helper::*;
    let scanning: &[Helper] = &[Bits, Combiners, WarpPrefix, TilePrefix];
    let (function, helpers): (String, &[Helper]) = match intrinsic {
        Intrinsic::ThreadIndex(dim) => (format!("threadIdx.{}", dim.name()), &[]),
        Intrinsic::BlockIndex(dim) => (format!("blockIdx.{}", dim.name()), &[]),
        Intrinsic::BlockSize(dim) => (format!("blockDim.{}", dim.name()), &[]),
        Intrinsic::GridSize(dim) => (format!("gridDim.{}", dim.name()), &[]),
        Intrinsic::Barrier => ("__syncthreads".into(), &[]),
        Intrinsic::GroupBarrier => ("lp::group_barrier".into(), &[Bits, ThreadGroup]),
        Intrinsic::GroupShuffle => ("lp::group_shuffle".into(), &[Bits, ThreadGroup]),
        Intrinsic::DealWarps => ("lp::deal_warps".into(), &[Bits, ThreadGroup]),
        Intrinsic::LoadVector(count) => (format!("lp::load_vector<{count}>"), &[Vector]),
        Intrinsic::StoreVector(count) => (format!("lp::store_vector<{count}>"), &[Vector]),
        Intrinsic::CopyAsync(count) => (format!("lp::copy_async<{count}>"), &[Vector, CopyAsync]),
        Intrinsic::AwaitCopies => ("lp::await_copies".into(), &[Vector, CopyAsync]),
        Intrinsic::Atomic(op) => (format!("lp::atomic<lp::{op:?}>"), &[Bits, Combiners, Atomic]),
        Intrinsic::LoadFresh => ("lp::load_fresh".into(), &[Fresh]),
        Intrinsic::Prefetch => ("lp::prefetch".into(), &[Prefetch]),
        Intrinsic::PrefetchRowEnd => ("lp::prefetch_row_end".into(), &[Prefetch, PrefetchRowEnd]),
        Intrinsic::Ticket => ("lp::ticket".into(), &[Ticket]),
        Intrinsic::AwaitProgress => ("lp::await_progress".into(), &[Progress]),
        Intrinsic::AnnounceProgress => ("lp::announce_progress".into(), &[Progress]),
        Intrinsic::WarpPrefix(op) => (format!("lp::warp_prefix<lp::{op:?}>"), &[Bits, Combiners, WarpPrefix]),
        Intrinsic::WarpCount => ("lp::warp_count".into(), &[WarpCount]),
        Intrinsic::OfLane => ("lp::shuffle_from".into(), &[Bits, WarpPrefix]),
        Intrinsic::FromLane => ("lp::from_lane".into(), &[Bits, WarpPrefix, FromLane]),
        Intrinsic::WarpProduct => ("lp::warp_product".into(), &[WarpProduct]),
        Intrinsic::TilePrefix(op) => (format!("lp::tile_prefix<lp::{op:?}>"), scanning),
        Intrinsic::RoundMaps(count) => (format!("lp::round_maps<{count}>"), &[Bits, WarpPrefix, Maps]),
        Intrinsic::ApplyMap(count) => (format!("lp::apply_map<{count}>"), &[Bits, WarpPrefix, Maps]),
        Intrinsic::TileValues(count) => {
            (format!("lp::tile_values<{count}>"), &[Bits, Combiners, WarpPrefix, TilePrefix, Maps, TileValues])
        }
        Intrinsic::BlockValues(count) => (format!("lp::block_values<{count}>"), &[Bits, WarpPrefix, Maps, BlockValues]),
        Intrinsic::JoinGrid => ("lp::join_grid".into(), &[Grid]),
        Intrinsic::GridMembers => ("lp::grid_members".into(), &[Grid]),
        Intrinsic::GridBarrier => ("lp::grid_barrier".into(), &[Grid]),
        Intrinsic::Inside => ("lp::inside".into(), &[Inside]),
        Intrinsic::Divide => ("lp::divide".into(), &[Divide]),
        Intrinsic::RsqrtNormal => ("lp::rsqrt_normal".into(), &[RsqrtNormal]),
        Intrinsic::Fitting => unreachable!("it is written out as arithmetic"),
        Intrinsic::ArrayAddress(_)
        | Intrinsic::Multiprocessors
        | Intrinsic::ThreadsPerMultiprocessor
        | Intrinsic::PowerOfTwoAbove => unreachable!("{intrinsic:?} belongs in a host plan"),
    };
    Spelling { function, helpers }
}
