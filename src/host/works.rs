//! Runs the work between the bands: on the host where it needs no device data, and else in one device thread.
//!
//! A scalar stays where it was last computed. It is passed to kernels by value from the host, kept in a slot of device
//! memory between kernels, and fetched only when the host must branch on it or size a launch by it.

use super::bands::{Launched, annotate, launch_band};
use super::steps::{count_bands, repeats};
use super::{Homes, Planner};
use crate::analysis::effects::{
    Liveness, VarSet, always_escapes, changed, changed_outside, declared, escapes, mentioned, read_by,
};
use crate::analysis::poly::trips;
use crate::codegen::kernel::{Draft, launch};
use crate::effort;
use crate::gpu::{Candidate, HostStmt};
use crate::ir::{Block, Expr, For, Label, Stmt, Storage, Type, VarId, Visit};
use crate::nest::{Band, Work, filled, in_order};
use crate::schedule::{sizes_array_inside, without_bands};
use crate::select::estimate::Estimator;
use crate::select::sizes::size_of;
use crate::select::{can_compute, mapped};

impl Planner<'_> {
    /// The plan that `write` adds, apart from the plan so far.
    pub(super) fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Vec<HostStmt> {
        let outer = std::mem::take(&mut self.builder.plan);
        write(self);
        std::mem::replace(&mut self.builder.plan, outer)
    }

    pub(super) fn works(&mut self, works: &[Work], live_at_end: &VarSet) {
        let mut live = vec![live_at_end.clone()];
        for work in works.iter().rev() {
            let block = in_order(std::slice::from_ref(work));
            let mut liveness =
                Liveness { at_exits: escapes(&block).into_iter().map(|label| (label, live_at_end.clone())).collect() };
            live.push(liveness.before(&block, live[live.len() - 1].clone()));
        }
        live.reverse();
        let mut at = 0;
        while let Some(work) = works.get(at) {
            let before = &live[at];
            at += 1;
            match work {
                Work::Serial(stmt) => self.serial(stmt, before, &(&live[at] | live_at_end)),
                Work::Control(shell, parts) => self.control(shell, parts, before, &(&live[at] | live_at_end)),
                Work::Band(band) => {
                    let epilogue = self.epilogue(band, &works[at..]);
                    at += epilogue.len();
                    self.band_with_epilogue(band, epilogue, before, &live[at]);
                }
            }
        }
    }

    /// The statements after a reduction that its last kernel can take on.
    fn epilogue(&self, band: &Band, later: &[Work]) -> Block {
        let results = band.carried.vars();
        let is_small = |work: &&Work| match work {
            Work::Serial(Stmt::Declare(var)) => !self.builder.vars[*var].is_array(),
            Work::Serial(stmt) => !stmt.any(&Stmt::is_loop) && escapes(stmt.stmts()).is_empty(),
            _ => false,
        };
        let mut epilogue = in_order(&later.iter().take_while(is_small).cloned().collect::<Vec<_>>());
        let mut from_device = results.clone();
        let last_use = epilogue.iter().enumerate().fold(0, |last, (at, stmt)| {
            let uses = !mentioned(stmt.stmts()).is_disjoint(&from_device);
            from_device.extend(changed(stmt.stmts()).into_iter().filter(|_| uses));
            if uses { at + 1 } else { last }
        });
        epilogue.truncate(last_use);
        epilogue
    }

    fn band_with_epilogue(&mut self, band: &Band, mut epilogue: Block, live_before: &VarSet, live_after: &VarSet) {
        let mut band = band.clone();
        for bound in
            band.loops.iter_mut().flat_map(|counted| [&mut counted.start, &mut counted.limit, &mut counted.step])
        {
            *bound = self.fetched(bound, live_before);
        }
        for var in band.wave.iter().flat_map(|wave| read_by(&size_of(&wave.loops()))).collect::<VarSet>() {
            self.fetched(&self.builder.vars.read(var), live_before);
        }
        self.fetch_extents(&band.body, live_before);
        self.flush(live_before);
        let results = self.scalars(&band.carried.vars() | &changed(&epilogue));
        epilogue.extend(self.saves(&(&results & live_after)));
        let chosen = launch_band(&mut self.builder, &band, epilogue);
        self.mappings.splice(..0, band.skewed.iter().map(|&source| (source, "wavefront".into())));
        self.mappings.extend(chosen.mappings.iter().cloned());
        let (mut inside, is_reduction) = (Vec::new(), !band.carried.is_empty());
        band.body.walk(&mut |stmt| inside.extend(stmt.source()));
        self.launched.push(Launched {
            loops: band.loops,
            is_reduction,
            inside,
            around: self.around.clone(),
            staying: Vec::new(),
            chosen,
        });
        self.moved_to_device(&results, live_after);
    }

    /// Brings the host the sizes of the private arrays that it must reserve for the statements.
    fn fetch_extents(&mut self, stmts: &[Stmt], live: &VarSet) {
        let arrays = declared(stmts).into_iter().flat_map(|var| &self.builder.vars[var].extents);
        for var in arrays.flat_map(read_by).collect::<VarSet>() {
            self.fetched(&self.builder.vars.read(var), live);
        }
    }

    fn serial(&mut self, stmt: &Stmt, live_before: &VarSet, live_after: &VarSet) {
        stmt.blocks().for_each(|inner| self.fetch_extents(inner, live_before));
        let pending = changed(&self.pending);
        let is_elsewhere = |var| self.builder.on_device.contains(&var) || pending.contains(&var);
        let can_run_on_host = self.can_run_on_host(stmt, &self.known(), &is_elsewhere);
        let (touched, jumps) = (changed(stmt.stmts()), !escapes(stmt.stmts()).is_empty());
        match stmt {
            Stmt::Declare(array) if self.builder.vars[*array].is_array() => self.local_array(*array, live_before),
            Stmt::Declare(_) => {}
            Stmt::Exit(label) => {
                self.flush(live_before);
                self.settle(&self.homes_after[label].clone());
                self.builder.plan.push(HostStmt::Exit(*label));
            }
            _ if !can_run_on_host && jumps => self.jump_from_device(stmt, &(live_before | live_after)),
            _ if !can_run_on_host => self.pending.push(stmt.clone()),
            _ if jumps => {
                let parts: Vec<_> =
                    stmt.blocks().map(|block| block.iter().cloned().map(Work::Serial).collect()).collect();
                self.control(stmt, &parts, live_before, live_after);
            }
            _ => {
                if !touched.is_disjoint(&mentioned(&self.pending)) {
                    self.flush(live_before);
                }
                let lowered = self.on_the_host(stmt.stmts());
                self.builder.plan.extend(lowered);
                self.builder.on_device.retain(|var| !touched.contains(var));
                self.builder.setting.on_host.extend(touched);
            }
        }
    }

    /// Tells the scalars whose present value the host has.
    pub(super) fn known(&self) -> impl Fn(VarId) -> bool {
        let pending = changed(&self.pending);
        move |var| self.builder.setting.on_host.contains(&var) && !pending.contains(&var)
    }

    /// `is_elsewhere` tells the scalars that the device has.
    pub(super) fn can_run_on_host(
        &self,
        stmt: &Stmt,
        is_known: &dyn Fn(VarId) -> bool,
        is_elsewhere: &dyn Fn(VarId) -> bool,
    ) -> bool {
        if let Stmt::Assign(_, value) = stmt {
            return can_compute(value, is_known);
        }
        let touched = changed(stmt.stmts());
        let will_know = |var| is_known(var) || touched.contains(&var);
        !touched.iter().any(|&var| self.builder.vars[var].is_array() || (is_elsewhere(var) && !is_known(var)))
            && !stmt.any(&|inner| !inner.exprs().all(|expr| can_compute(expr, &will_know)))
    }

    pub(super) fn on_the_host(&mut self, stmts: &[Stmt]) -> Vec<HostStmt> {
        let mut plan = Vec::new();
        for stmt in stmts {
            let mut blocks: Vec<_> = stmt.blocks().map(|block| self.on_the_host(block)).collect();
            match stmt {
                Stmt::Assign(var, value) => plan.push(HostStmt::Assign(*var, value.clone())),
                Stmt::Exit(label) => plan.push(HostStmt::Exit(*label)),
                _ if blocks.is_empty() => {}
                _ => plan.extend(self.around(stmt, &mut blocks)),
            }
        }
        plan
    }

    /// A loop, `if` or scope of the host, around its lowered blocks.
    fn around(&mut self, shell: &Stmt, blocks: &mut Vec<Vec<HostStmt>>) -> Vec<HostStmt> {
        let first = blocks.remove(0);
        match shell {
            Stmt::If(condition, ..) => vec![HostStmt::If(condition.clone(), first, blocks.remove(0))],
            Stmt::Scope(label, _) => vec![HostStmt::Scope(*label, first)],
            Stmt::While { source, condition, .. } => {
                self.mappings.extend(source.map(|source| (source, "host".into())));
                vec![HostStmt::While(condition.clone(), first)]
            }
            Stmt::For(counted) => {
                self.mappings.extend(mapped(std::slice::from_ref(counted), "host"));
                self.host_loop(counted, first)
            }
            _ => unreachable!("only statements with blocks enclose work"),
        }
    }

    fn host_loop(&mut self, counted: &For, mut body: Vec<HostStmt>) -> Vec<HostStmt> {
        let (counter, value) = (counted.counter, counted.counter_value());
        if counted.step.as_int() == Some(1) && !counted.inclusive && value.ty().holds(counted.limit.ty()) {
            body.push(HostStmt::Assign(counter, &value + counted.direction()));
            return vec![
                HostStmt::Assign(counter, counted.start.clone()),
                HostStmt::While(counted.admits(value), body),
            ];
        }
        let done = self.builder.vars.scalar(format!("{}_done", self.builder.vars[counter].name), Type::I64);
        let count = self.builder.vars.read(done);
        body.insert(0, HostStmt::Assign(counter, counted.counter_after(count.clone())));
        body.push(HostStmt::Assign(done, &count + 1));
        vec![
            HostStmt::Assign(done, Expr::int(Type::I64, 0)),
            HostStmt::While(count.below(trips(counted, Type::I64)), body),
        ]
    }

    pub(super) fn local_array(&mut self, array: VarId, live: &VarSet) {
        let extents: Vec<_> = self.builder.vars[array]
            .extents
            .clone()
            .iter()
            .map(|it| self.fetched(it, live).sized().greatest(0))
            .collect();
        let length = self
            .builder
            .host_value(&format!("{}_length", self.builder.vars[array].name), Expr::product(Type::Size, extents));
        self.builder.vars[array].storage = Storage::Scratch;
        self.builder.setting.lengths.insert(array, length.clone());
        let arena = self.builder.new_arena();
        self.builder.reserve(arena, vec![(array, length)], false);
    }

    /// Runs a statement that may jump on the device, and then makes its jump on the host.
    fn jump_from_device(&mut self, stmt: &Stmt, live: &VarSet) {
        let labels: Vec<Label> = escapes(stmt.stmts()).into_iter().collect();
        let (jump, done) = (self.builder.vars.scalar("jump", Type::I32), self.builder.vars.label());
        let mut stmt = stmt.clone();
        stmt.rewrite(&mut |inner| {
            if let Some(at) = labels.iter().position(|&label| *inner == Stmt::Exit(label)) {
                *inner = Stmt::If(
                    Expr::bool(true),
                    vec![Stmt::Assign(jump, Expr::i32(at as u32 + 1)), Stmt::Exit(done)],
                    Block::new(),
                );
            }
        });
        let live = live | &changed_outside(stmt.stmts());
        self.pending.extend([Stmt::Assign(jump, Expr::i32(0)), Stmt::Scope(done, vec![stmt])]);
        let jump = self.fetched(&self.builder.vars.read(jump), &live);
        for (at, label) in labels.into_iter().enumerate() {
            let leave = Stmt::If(jump.clone().equals(at as u32 + 1), vec![Stmt::Exit(label)], Block::new());
            self.serial(&leave, &live, &live);
        }
    }

    fn control(&mut self, shell: &Stmt, parts: &[Vec<Work>], live_before: &VarSet, live_after: &VarSet) {
        let whole = filled(shell, parts.iter().map(|part| in_order(part)));
        let live = live_before | live_after;
        let mut shell = shell.clone();
        if !matches!(shell, Stmt::While { .. }) {
            shell.exprs_mut().for_each(|expr| *expr = self.fetched(expr, &live));
        }
        self.flush(&live);
        let touched = self.scalars(changed_outside(whole.stmts()));
        let on_device = &self.likely_on_device(parts, whole.stmts()) & &(&touched & &live);
        let homes = Homes { on_host: &(&touched & &live) - &on_device, on_device };
        self.settle(&homes);
        effort::spend(4 * self.builder.setting.on_host.len());
        let on_host = &(&self.builder.setting.on_host - &touched) | &homes.on_host;
        let on_device = &(&self.builder.on_device - &touched) | &homes.on_device;

        let (bands, first, staying_bands) = (count_bands(parts), self.launched.len(), self.staying_bands);
        let may_stay = repeats(&shell, parts) && bands != staying_bands && escapes(whole.stmts()).is_empty();
        let steps = may_stay.then(|| Work::Control(shell.clone(), parts.to_vec()));
        self.staying_bands = if may_stay { bands } else { staying_bands };
        let done = self.builder.vars.label();
        let mut test = None;
        match &mut shell {
            Stmt::Scope(label, _) => _ = self.homes_after.insert(*label, homes.clone()),
            Stmt::While { condition, .. } if !can_compute(condition, &|var| on_host.contains(&var)) => {
                test = Some(std::mem::replace(condition, Expr::bool(true)))
            }
            _ => {}
        }
        let (mut blocks, depth) = (Vec::new(), self.around.len());
        for (number, part) in parts.iter().enumerate() {
            self.around.truncate(depth);
            self.around.push(match &shell {
                Stmt::If(condition, ..) if number == 1 => Stmt::If(!condition.clone(), Block::new(), Block::new()),
                _ => shell.clone(),
            });
            (self.builder.setting.on_host, self.builder.on_device) = (on_host.clone(), on_device.clone());
            self.builder.setting.on_host.extend(shell.target());
            blocks.push(self.nested(|this| {
                if let Some(test) = &test {
                    let goes_on = this.fetched(test, &live);
                    this.builder.plan.push(HostStmt::If(!goes_on, vec![HostStmt::Exit(done)], Vec::new()));
                }
                this.works(part, &live);
                if !always_escapes(&in_order(part)) {
                    this.flush(&live);
                    this.settle(&homes);
                }
            }));
        }
        self.around.truncate(depth);
        let lowered = self.around(&shell, &mut blocks);
        let lowered = if test.is_some() { vec![HostStmt::Scope(done, lowered)] } else { lowered };
        (self.builder.setting.on_host, self.builder.on_device) = (on_host, on_device);
        self.staying_bands = staying_bands;
        match steps {
            Some(steps) => self.stay_or_launch(&steps, lowered, first, &homes, live_after),
            None => self.builder.plan.extend(lowered),
        }
    }

    /// The scalars that the device has now, or that the work is bound to compute there.
    fn likely_on_device(&self, parts: &[Vec<Work>], whole: &[Stmt]) -> VarSet {
        let mut found = &self.builder.on_device - &self.builder.setting.on_host;
        let candidates = &self.builder.setting.on_host | &self.scalars(changed(whole));
        let mut waiting: Vec<&Work> = parts.iter().flatten().collect();
        let mut serial = Vec::new();
        while let Some(work) = waiting.pop() {
            match work {
                Work::Serial(stmt) => serial.push(stmt),
                Work::Band(band) => found.extend(band.carried.vars()),
                Work::Control(_, parts) => waiting.extend(parts.iter().flatten()),
            }
        }
        loop {
            let (count, is_found) = (found.len(), |var| found.contains(&var));
            let is_known = |var| candidates.contains(&var) && !is_found(var);
            let on_device: Vec<_> =
                serial.iter().filter(|it| !self.can_run_on_host(it, &is_known, &is_found)).collect();
            found.extend(on_device.into_iter().flat_map(|stmt| changed(stmt.stmts())));
            if found.len() == count {
                return found;
            }
        }
    }

    /// Moves scalars to where the paths that meet next have agreed to keep them.
    fn settle(&mut self, homes: &Homes) {
        let uploads = &(&homes.on_device - &self.builder.on_device) & &self.builder.setting.on_host;
        self.pending.extend(uploads.iter().map(|&var| Stmt::Assign(var, self.builder.vars.read(var))));
        self.flush(&uploads);
        for var in &homes.on_host - &self.builder.setting.on_host {
            if self.builder.on_device.contains(&var) {
                self.fetch(var);
            } else {
                self.builder.plan.push(HostStmt::Assign(var, Expr::int(self.builder.vars[var].ty, 0)));
            }
        }
    }

    pub(super) fn fetch(&mut self, scalar: VarId) {
        let array = self.builder.slot(scalar);
        self.builder.plan.push(HostStmt::Fetch { scalar, array });
        self.builder.setting.on_host.insert(scalar);
    }

    /// An expression with the same value that the host can evaluate.
    fn fetched(&mut self, expr: &Expr, live: &VarSet) -> Expr {
        if can_compute(expr, &self.known()) {
            return expr.clone();
        }
        let (mut expr, mut live) = (expr.clone(), live.clone());
        let missing = |this: &Self, expr: &Expr| {
            let is_known = this.known();
            read_by(expr).into_iter().filter(|&var| !is_known(var)).collect::<Vec<_>>()
        };
        if !can_compute(&expr, &|_| true) || missing(self, &expr).len() > 1 {
            let result = self.builder.vars.scalar("fetched", expr.ty());
            self.pending.push(Stmt::Assign(result, std::mem::replace(&mut expr, self.builder.vars.read(result))));
        }
        live.extend(read_by(&expr));
        self.flush(&live);
        missing(self, &expr).into_iter().for_each(|var| self.fetch(var));
        expr
    }

    fn scalars(&self, vars: VarSet) -> VarSet {
        vars.into_iter().filter(|&var| !self.builder.vars[var].is_array()).collect()
    }

    pub(super) fn saves(&mut self, scalars: &VarSet) -> Block {
        let save = |&scalar: &VarId| {
            let slot = self.builder.slot(scalar);
            self.builder.store(slot, [Expr::i32(0)], self.builder.vars.read(scalar))
        };
        scalars.iter().map(save).collect()
    }

    fn moved_to_device(&mut self, scalars: &VarSet, live: &VarSet) {
        for scalar in scalars {
            self.builder.setting.on_host.remove(scalar);
            self.builder.on_device.remove(scalar);
        }
        self.builder.on_device.extend(scalars & live);
    }

    /// Launches the pending statements in one thread.
    pub(super) fn flush(&mut self, live: &VarSet) {
        let mut body = std::mem::take(&mut self.pending);
        let results = self.scalars(changed_outside(&body));
        body.extend(self.saves(&(&results & live)));
        if !body.is_empty() {
            self.in_one_thread("serial", "Statements that run in order, in one thread.", body);
        }
        self.moved_to_device(&results, live);
    }

    fn in_one_thread(&mut self, name: &'static str, summary: &str, body: Block) {
        let (builder, alone) = (&mut self.builder, Band::single(body));
        let (start, estimate) =
            (builder.plan.len(), Estimator::new(&alone, &builder.setting, &builder.vars).thread_each());
        launch(builder, Draft::one_thread(name, summary, alone.body));
        annotate(&mut builder.plan[start..], &[Candidate { skeleton: "serial", applies: Expr::bool(true), estimate }]);
    }

    /// Runs a whole function in one thread, which stops for the host where that must reserve an array.
    pub(super) fn run_in_order(&mut self, body: Block) {
        if sizes_array_inside(&body, &self.builder.vars) {
            let works = without_bands(&body, &mut self.builder.vars);
            return self.run(&works);
        }
        self.in_one_thread("in_order", "The whole function in one thread, for when it cannot run in parallel.", body);
    }
}
