//! What there is to say about an entry point, in the words that the listing, the JSON and the page share.

use crate::diagnostics::Sources;
use crate::exec::{Coalescing, Gpu, Launched, Probe, Survey, Surveyed, Touch, value_text};
use crate::gpu::{Entry, Forecast, HostStmt, Kernel, LAUNCH_NS};
use crate::ir::Value;
use crate::report::Report;

/// One entry point.
pub struct Explained<'a> {
    pub entry: &'a Entry,
    pub report: &'a Report,
    pub sized: Option<Launches<'a>>,
}

impl Explained<'_> {
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        let waits = "the launcher may wait for a result, and such a launch cannot be captured into a CUDA graph";
        let may_wait = self.entry.plan.iter().any(HostStmt::may_wait) || self.entry.signature.waits();
        self.report.notes.iter().map(String::as_str).chain(may_wait.then_some(waits))
    }
}

pub struct Launches<'a> {
    /// "n=512 m=3".
    pub sizes: String,
    pub are_examples: bool,
    pub kernels: Vec<KernelLaunch<'a>>,
    pub is_partial: bool,
    pub refusal: Option<String>,
    pub scratch_bytes: usize,
}

/// A kernel's first launch.
pub struct KernelLaunch<'a> {
    pub kernel: &'a Kernel,
    pub launched: Launched,
    pub count: u64,
    /// Whether the plan was followed to its end. If not, more launches may come.
    pub is_count_exact: bool,
    /// The first warp's first of each kind.
    pub touches: Vec<Touch>,
}

impl<'a> Launches<'a> {
    pub fn of(entry: &'a Entry, scalars: &[Option<Value>], are_examples: bool, gpu: Gpu) -> Self {
        let survey = Survey::of(entry, scalars, gpu);
        let word = |(param, value): (&crate::gpu::Param, &Option<Value>)| {
            Some(format!("{}={}", entry.vars[param.var].name, value_text(value.filter(|it| it.ty().is_integer())?)))
        };
        let sizes = entry.params.iter().zip(scalars).filter_map(word).collect::<Vec<_>>().join(" ");
        let kernels =
            survey.kernels.into_iter().map(|seen| KernelLaunch::of(entry, seen, !survey.is_partial)).collect();
        let refusal = survey.refusal.map(|error| error.to_string());
        Self {
            sizes,
            are_examples,
            kernels,
            is_partial: survey.is_partial,
            refusal,
            scratch_bytes: survey.scratch_bytes,
        }
    }

    /// The estimated time of the whole call, if each kernel always takes as long as at first.
    pub fn nanoseconds(&self) -> Option<f64> {
        let each = |launch: &KernelLaunch| {
            let own = launch.launched.forecasts.first();
            let busy = own.map_or(0, |(_, it)| it.nanoseconds - i128::from(it.launches * LAUNCH_NS));
            launch.count as f64 * (busy as f64 + f64::from(LAUNCH_NS))
        };
        let is_whole = !self.is_partial && self.refusal.is_none() && !self.kernels.is_empty();
        is_whole.then(|| self.kernels.iter().map(each).sum())
    }

    pub fn total(&self) -> Option<String> {
        Some(format!("an estimated {} in all", duration_text(self.nanoseconds()?)))
    }

    /// What there is to say besides the launches.
    pub fn remark(&self) -> Option<String> {
        match &self.refusal {
            Some(refusal) => Some(format!("the launch fails: {refusal}")),
            None if self.is_partial => Some("more launches may follow".into()),
            None => self.kernels.is_empty().then(|| "nothing is launched".into()),
        }
    }
}

impl<'a> KernelLaunch<'a> {
    fn of(entry: &'a Entry, seen: Surveyed, is_count_exact: bool) -> Self {
        let mut touches = Vec::<Touch>::new();
        for touch in Probe::of(entry, &seen.first, 0, 0).touches {
            let kind = |touch: &Touch| (touch.array, touch.span, touch.is_write);
            if touches.iter().all(|earlier| kind(earlier) != kind(&touch)) {
                touches.push(touch);
            }
        }
        Self {
            kernel: &entry.kernels[seen.first.kernel],
            launched: seen.first,
            count: seen.launches,
            is_count_exact,
            touches,
        }
    }

    pub fn idle_threads(&self) -> Option<u128> {
        Some(self.launched.threads().saturating_sub(self.launched.busy_threads?.try_into().ok()?))
    }

    pub fn idle_percent(&self) -> Option<f64> {
        Some(100.0 * self.idle_threads()? as f64 / self.launched.threads().max(1) as f64)
    }

    /// "tiles: about 3.1 ms, bound by arithmetic", and then the same for the skeletons that were passed over.
    pub fn estimates(&self) -> impl Iterator<Item = String> {
        let line = |(at, (skeleton, forecast)): (usize, &(&str, Forecast))| {
            let (time, bound) = (duration_text(forecast.nanoseconds as f64), forecast.bottleneck.name());
            format!("{}{skeleton}: about {time}, bound by {bound}", if at == 0 { "" } else { "not taken, " })
        };
        self.launched.forecasts.iter().enumerate().map(line)
    }

    /// "grid 4 x 1 x 1, block 256 x 1 x 1: 1024 threads, 24 idle (2.34%)".
    pub fn shape(&self) -> String {
        let [grid, block] = [self.launched.grid, self.launched.block].map(|[x, y, z]| format!("{x} x {y} x {z}"));
        let idle = self
            .idle_threads()
            .zip(self.idle_percent())
            .map(|(idle, percent)| format!(", {idle} idle ({percent:.2}%)"));
        let repeats = match (self.count, self.is_count_exact) {
            (1, _) => String::new(),
            (count, true) => format!(", the first of {count} launches"),
            (count, false) => format!(", the first of at least {count} launches"),
        };
        format!("grid {grid}, block {block}: {} threads{}{repeats}", self.launched.threads(), idle.unwrap_or_default())
    }
}

/// With two or three digits, which is more than an estimate has.
fn duration_text(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms")].into_iter().find(|(length, _)| nanoseconds >= *length);
    let (length, unit) = units.unwrap_or((1e3, "µs"));
    let amount = nanoseconds / length;
    format!("{amount:.*} {unit}", usize::from(amount < 10.0))
}

/// The access as the source has it, on one short line.
pub fn access_text(touch: &Touch, entry: &Entry, sources: &Sources) -> String {
    let words: Vec<_> = sources.text(touch.span).split_whitespace().collect();
    let text = if words.is_empty() { format!("{}[...]", entry.vars[touch.array].name) } else { words.join(" ") };
    shortened(&text, 60)
}

pub fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.into(), |(end, _)| format!("{}...", &text[..end]))
}

pub fn coalescing_text(touch: &Touch) -> String {
    let width = format!("{} byte{} a thread", touch.width, if touch.width == 1 { "" } else { "s" });
    match touch.coalescing() {
        Coalescing::Uniform => "coalesced: one address for the whole warp".into(),
        Coalescing::Coalesced { sectors } => format!("coalesced: {width}, in {sectors} of memory's 32-byte sectors"),
        Coalescing::Scattered { sectors, needed } => {
            format!("not coalesced: {width}, in {sectors} sectors where {needed} would do")
        }
        Coalescing::DependsOnData => "depends on the data".into(),
    }
}
