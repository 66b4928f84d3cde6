//! Finds the loops that walk along each thread's own row of memory, in a band that gives each row one thread.

use super::Setting;
use super::product::is_long;
use crate::analysis::effects::{VarSet, changed, escapes, may_fault};
use crate::analysis::poly::Poly;
use crate::ir::{Access, Expr, For, Stmt, VarId, Variables, Visit};
use crate::nest::Band;
use crate::nest::footprint::{SECTOR_BYTES, Traffic, is_spilled, sure_traffic, traffic};

/// How far apart the elements of one array that an iteration touches may be.
const WIDEST_HALO: i128 = 8;
const MOST_STREAMS: usize = 8;

/// The elements of one array that a loop walks through, one further in each iteration.
#[derive(Clone)]
pub struct Stream {
    /// The access that stores, or else the lowest that loads.
    pub main: Access,
    pub offset: Poly,
    /// How many elements an iteration touches below that one, and how many above.
    pub halo: [u32; 2],
    pub ascends: bool,
    /// Whether the main elements may be read before they are stored.
    pub is_loaded: bool,
    pub is_stored: bool,
    pub is_private: bool,
    /// Whether the program may skip a load, which may then be out of range.
    pub may_stray: bool,
}

pub struct Sweeper<'a> {
    band: &'a Band,
    setting: &'a Setting<'a>,
    vars: &'a Variables,
    varying: VarSet,
}

/// A band's body, taken apart around its sweeps.
#[derive(Clone)]
pub enum Step {
    /// What each thread does on its own.
    Alone(Stmt),
    Sweep(For, Vec<Stream>),
    /// A loop or an `if` that all rows take alike.
    Together(Stmt, Vec<Vec<Step>>),
}

pub fn sweeps(steps: &[Step]) -> Vec<(&For, &[Stream])> {
    let mut found = Vec::new();
    for step in steps {
        match step {
            Step::Alone(_) => {}
            Step::Sweep(counted, streams) => found.push((counted, &streams[..])),
            Step::Together(_, parts) => found.extend(parts.iter().flat_map(|part| sweeps(part))),
        }
    }
    found
}

impl<'a> Sweeper<'a> {
    pub fn steps_of(band: &'a Band, setting: &'a Setting<'a>, vars: &'a Variables) -> Vec<Step> {
        Self { band, setting, vars, varying: changed(&band.body) }.steps(&band.body, &VarSet::new())
    }

    /// `common` are the counters that have the same value in all rows.
    fn steps(&self, block: &[Stmt], common: &VarSet) -> Vec<Step> {
        let is_own = |var| !common.contains(&var) && (self.varying.contains(&var) || self.is_row_counter(var));
        let step = |stmt: &Stmt| {
            let is_alike = !stmt.exprs().any(|it| it.reads(&is_own) || may_fault(it));
            if !is_long(stmt) || !is_alike || !escapes(stmt.stmts()).is_empty() {
                return Step::Alone(stmt.clone());
            }
            let inside = common.iter().copied().chain(stmt.target()).collect();
            let parts: Vec<_> = stmt.blocks().map(|block| self.steps(block, &inside)).collect();
            match stmt {
                Stmt::For(_) | Stmt::If(..) if parts.iter().any(|part| !sweeps(part).is_empty()) => {
                    Step::Together(stmt.clone(), parts)
                }
                Stmt::For(counted) => match self.streams(counted, &inside) {
                    streams if streams.is_empty() => Step::Alone(stmt.clone()),
                    streams => Step::Sweep((**counted).clone(), streams),
                },
                _ => Step::Alone(stmt.clone()),
            }
        };
        block.iter().map(step).collect()
    }

    fn is_row_counter(&self, var: VarId) -> bool {
        self.band.loops.iter().any(|it| it.counter == var)
    }

    fn streams(&self, counted: &For, common: &VarSet) -> Vec<Stream> {
        let (all, sure) = (traffic(&counted.body, self.vars), sure_traffic(&counted.body, self.vars));
        let mut arrays: VarSet = all.iter().map(|it| it.access.array).collect();
        counted.body.walk_exprs(&mut |node| {
            if let Expr::Address(cell) = node {
                arrays.remove(&cell.array);
            }
        });
        let stream = |array: VarId| {
            let own: Vec<_> = all.iter().filter(|it| it.access.array == array).collect();
            self.stream(counted, &own, &sure, common)
        };
        arrays.into_iter().filter_map(stream).take(MOST_STREAMS).collect()
    }

    fn stream(&self, counted: &For, own: &[&Traffic], sure: &[Traffic], common: &VarSet) -> Option<Stream> {
        let (array, is_private) = (own[0].access.array, is_spilled(&self.vars[own[0].access.array]));
        let gap = |a: &Traffic, b: &Traffic| (a.offset.clone() - b.offset.clone()).as_constant();
        let lowest = own.iter().min_by_key(|it| gap(it, own[0]))?;
        let main = own.iter().find(|it| it.is_store).unwrap_or(lowest);
        let gaps =
            own.iter().map(|it| gap(it, main).filter(|_| it.access.site.checked == 0)).collect::<Option<Vec<_>>>()?;
        let (below, above) = (-*gaps.iter().min()?, *gaps.iter().max()?);
        let stride = main.stride(counted)?.as_constant().filter(|it| it.abs() == 1)?;
        let is_sure = |place: i128, is_store: bool| {
            sure.iter().any(|it| it.access.array == array && gap(it, main) == Some(place) && (it.is_store || !is_store))
        };
        let may_stray = ![-below, above].into_iter().all(|end| is_sure(end, false));
        let can_clamp = is_private || (!self.varying.contains(&array) && self.setting.exact_length(array).is_some());
        let apart = main.stride(self.band.loops.last()?).and_then(|it| it.as_constant());
        let is_spread = is_private || apart.is_none_or(|it| it.abs() * i128::from(main.bytes()) > SECTOR_BYTES.into());
        let moves_freely = main.offset.reads(&|var| self.varying.contains(&var) && !common.contains(&var));
        let is_regular = below + above <= WIDEST_HALO
            && is_spread
            && !moves_freely
            && !own.iter().flat_map(|it| &it.access.subscripts).any(may_fault)
            && (!may_stray || can_clamp)
            && !main.offset.atoms().any(Expr::has_load)
            && (!main.is_store || is_sure(0, true))
            && own.iter().zip(&gaps).all(|(it, gap)| !it.is_store || *gap == 0);
        let is_loaded = own.iter().zip(&gaps).any(|(it, gap)| !it.is_store && (!main.is_store || gap * stride >= 0));
        // A private array is interleaved, so its stores coalesce as they are.
        (is_regular && (!is_private || own.iter().any(|it| !it.is_store))).then(|| Stream {
            main: main.access.clone(),
            offset: main.offset.clone(),
            halo: [below, above].map(|it| it as u32),
            ascends: stride > 0,
            is_loaded,
            is_stored: main.is_store,
            is_private,
            may_stray,
        })
    }
}
