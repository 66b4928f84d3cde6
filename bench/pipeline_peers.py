"""Each program of `pipelines` as a PyTorch user would write it, in the form that `application_peers` describes."""

from typing import Any

import torch
import torch.nn.functional as F
from sparse_inputs import power_law_rows
from torch import Tensor
from torch_peers import Arrays, Fuse, same

EAGER_ONLY: set[str] = set()
WAITS_FOR_THE_DEVICE = {"pagerank", "reactor", "routes"}


def corners(k: float, clip: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    return {"response": fuse(_corners)(clip, k)}


def _corners(clip: Tensor, k: float) -> Tensor:
    down = clip[:, :-2] + 2 * clip[:, 1:-1] + clip[:, 2:]
    across = clip[..., :-2] + 2 * clip[..., 1:-1] + clip[..., 2:]
    gx, gy = (down[..., 2:] - down[..., :-2]) / 8, (across[:, 2:] - across[:, :-2]) / 8
    a, b, c = _window_sum(gx * gx), _window_sum(gx * gy), _window_sum(gy * gy)
    return a * c - b * b - k * (a + c) * (a + c)


def _window_sum(planes: Tensor) -> Tensor:
    rows = planes[..., :-2, :] + planes[..., 1:-1, :] + planes[..., 2:, :]
    return rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]


def classify(
    batch: int, x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, fuse: Fuse = same, **_: Any
) -> Arrays:
    hidden, chance = fuse(_classify)(x.view(batch, -1), w1.view(-1, len(b1)), b1, w2.view(-1, len(b2)), b2)
    return {"hidden": hidden.view(-1), "chance": chance.view(-1)}


def _classify(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> tuple[Tensor, Tensor]:
    hidden = torch.addmm(b1, x, w1).relu()
    return hidden, torch.addmm(b2, hidden, w2).softmax(1)


def logistic(d: int, epochs: int, rate: float, x: Tensor, label: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    step, w, target, losses = fuse(_logistic), x.new_zeros(d), label.float(), []
    for _epoch in range(epochs):
        w, loss = step(x, target, w, rate)
        losses.append(loss)
    return {"w": w, "loss": torch.stack(losses)}


def _logistic(x: Tensor, target: Tensor, w: Tensor, rate: float) -> tuple[Tensor, Tensor]:
    z = x @ w
    gradient = (z.sigmoid() - target) @ x
    return w - rate * (gradient / len(x) + 0.01 * w), F.binary_cross_entropy_with_logits(z, target)


def pagerank(
    n: int, limit: int, tolerance: float, first: Tensor, source: Tensor, rank: Tensor, fuse: Fuse = same, **_: Any
) -> Arrays:
    matrix = torch.sparse_csr_tensor(first, source, rank.new_ones(len(source)), (n, n))
    outgoing, rank = torch.bincount(source, minlength=n), torch.full_like(rank, 1 / n)
    update, share, rounds, moved = fuse(_pagerank), rank / outgoing.clamp(min=1), 0, float("inf")
    while moved >= tolerance and rounds < limit:
        rank, share, change = update(rank, matrix @ share, outgoing)
        rounds, moved = rounds + 1, change.item()
    return {"rank": rank, "rounds": torch.tensor([rounds])}


def _pagerank(rank: Tensor, gathered: Tensor, outgoing: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    stranded = torch.where(outgoing == 0, rank, 0).sum()
    fresh = 0.15 / len(rank) + 0.85 * (gathered + stranded / len(rank))
    return fresh, fresh / outgoing.clamp(min=1), (fresh - rank).abs().sum()


def shallow_water(
    steps: int, ny: int, dt: float, u: Tensor, v: Tensor, eta: Tensor, fuse: Fuse = same, **_: Any
) -> Arrays:
    step, (u, v, eta) = fuse(_shallow_water), (field.view(ny, -1) for field in (u, v, eta))
    for _step in range(steps):
        u, v, eta = step(u, v, eta, dt)
    return {"u": u.view(-1), "v": v.view(-1), "eta": eta.view(-1)}


def _shallow_water(u: Tensor, v: Tensor, eta: Tensor, dt: float) -> tuple[Tensor, Tensor, Tensor]:
    def laplacian(field: Tensor) -> Tensor:
        return field.roll(1, 1) + field.roll(-1, 1) + field.roll(1, 0) + field.roll(-1, 0) - 4 * field

    east, north = eta.roll(-1, 1), eta.roll(-1, 0)
    un = u + dt * (0.1 * v - (east - eta) + 0.4 * laplacian(u))
    vn = v + dt * (-0.1 * u - (north - eta) + 0.4 * laplacian(v))
    fx, fy = un * (4 + 0.5 * (eta + east)), vn * (4 + 0.5 * (eta + north))
    return un, vn, eta - dt * (fx - fx.roll(1, 1) + fy - fy.roll(1, 0))


def soft_spheres(
    steps: int,
    dt: float,
    first: Tensor,
    partner: Tensor,
    position: Tensor,
    velocity: Tensor,
    fuse: Fuse = same,
    **_: Any,
) -> Arrays:
    step, owner, energies = fuse(_soft_spheres), torch.repeat_interleave(first.diff(), output_size=len(partner)), []
    for _step in range(steps):
        position, velocity, force, energy = step(owner, partner, position, velocity, dt)
        energies.append(energy)
    return {"position": position, "velocity": velocity, "force": force, "energy": torch.stack(energies).double()}


def _soft_spheres(owner: Tensor, partner: Tensor, position: Tensor, velocity: Tensor, dt: float) -> tuple[Tensor, ...]:
    apart = position[owner] - position[partner]
    overlap = torch.exp(-(apart * apart).sum(1, keepdim=True))
    force = torch.zeros_like(position).index_add_(0, owner, 2 * overlap * apart)
    velocity = velocity + dt * force
    return position + dt * velocity, velocity, force, 0.5 * (overlap.sum() + (velocity * velocity).sum())


def time_warp(templates: int, n: int, m: int, word: Tensor, known: Tensor, **_: Any) -> Arrays:
    """A diagonal of every table at a time, with the templates along the contiguous axis."""
    path = word.new_full((n + 1, m + 1, templates), float("inf"))
    path[1:, 1:] = torch.cdist(word, known.transpose(0, 1).flatten(0, 1)).view(n, m, templates)
    path[0, 0].zero_()
    cells = path.view(-1, templates)
    for diagonal in range(2, n + m + 1):
        start, stop = diagonal + m * max(1, diagonal - m), diagonal + m * min(n, diagonal - 1) + 1
        here, left, above, corner = (cells[start - back : stop - back : m] for back in (0, 1, m + 1, m + 2))
        here += torch.minimum(torch.minimum(left, above), corner)
    return {"distance": path[n, m] / (n + m)}


def compressor(tracks: int, threshold: float, sound: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    """A sample of every track at a time."""
    step, samples, out = fuse(_compressor), sound.view(tracks, -1).T.contiguous(), []
    before, clean, level = (sound.new_zeros(tracks) for _state in range(3))
    for sample in samples:
        clean, level, quieter = step(sample, before, clean, level, threshold)
        before = sample
        out.append(quieter)
    return {"out": torch.stack(out).T.reshape(-1)}


def _compressor(sample: Tensor, before: Tensor, clean: Tensor, level: Tensor, threshold: float) -> tuple[Tensor, ...]:
    clean = sample - before + 0.95 * clean
    rise = clean.abs() - level
    level = level + torch.where(rise > 0, 0.3 * rise, 0.02 * rise)
    return clean, level, clean * (threshold / level.clamp(min=threshold)).sqrt()


def connectivity(eeg: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    return {"r": fuse(_connectivity)(eeg)}


def _connectivity(eeg: Tensor) -> Tensor:
    unit = F.normalize(eeg - eeg.mean(2, keepdim=True), dim=2)
    return unit @ unit.mT


def match_features(factor: Tensor, query: Tensor, reference: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    match, distance = fuse(_match_features)(factor, query, reference)
    return {"match": match, "distance": distance}


def _match_features(factor: Tensor, query: Tensor, reference: Tensor) -> tuple[Tensor, Tensor]:
    lower = factor.tril()
    q, r = query @ lower.T, reference @ lower.T
    match = torch.addmm((r * r).sum(1), q, r.T, alpha=-2).argmin(1)
    return match, (q - r[match]).norm(dim=1)


def guided_filter(h: int, epsilon: float, image: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    return {"out": fuse(_guided_filter)(image.view(1, h, -1), epsilon).view(-1)}


def _guided_filter(image: Tensor, epsilon: float) -> Tensor:
    def box_mean(plane: Tensor) -> Tensor:
        return F.avg_pool2d(F.pad(plane, (1, 1, 1, 1), mode="replicate"), 3, stride=1)

    mean = box_mean(image)
    variance = box_mean(image * image) - mean * mean
    slope = variance / (variance + epsilon)
    return box_mean(slope) * image + box_mean((1 - slope) * mean)


def graph_layer(
    nodes: int,
    first: Tensor,
    neighbour: Tensor,
    feature: Tensor,
    weight: Tensor,
    bias: Tensor,
    fuse: Fuse = same,
    **_: Any,
) -> Arrays:
    matrix = torch.sparse_csr_tensor(first, neighbour, feature.new_ones(len(neighbour)), (nodes, nodes))
    projected = F.linear(feature, weight)
    return {"projected": projected, "out": fuse(_graph_layer)(projected, matrix @ projected, first, bias)}


def _graph_layer(projected: Tensor, gathered: Tensor, first: Tensor, bias: Tensor) -> Tensor:
    return ((projected + gathered) / (first[1:] - first[:-1] + 1)[:, None] + bias).relu()


def plume(
    ny: int, nx: int, u: Tensor, v: Tensor, rain: Tensor, emission: Tensor, fuse: Fuse = same, **_: Any
) -> Arrays:
    """A diagonal at a time, in planes with a border of zeros upwind."""
    loss, from_west, from_south, cells = fuse(_plume)(u, v, rain, emission)
    for diagonal in range(2, ny + nx + 1):
        start, stop = diagonal + nx * max(1, diagonal - nx), diagonal + nx * min(ny, diagonal - 1) + 1
        here, west, south = (slice(start - back, stop - back, nx) for back in (0, 1, nx + 1))
        cells[here].addcmul_(from_west[here], cells[west]).addcmul_(from_south[here], cells[south])
    q = cells.view(ny + 1, nx + 1)[1:, 1:].contiguous()
    return {"q": q, "washed": (loss * q).sum(1)}


def _plume(u: Tensor, v: Tensor, rain: Tensor, emission: Tensor) -> tuple[Tensor, ...]:
    loss = 0.01 + 0.1 * rain * rain.sqrt()
    outflow = u + v + loss
    return loss, *(F.pad(plane / outflow, (1, 0, 1, 0)).view(-1) for plane in (u, v, emission))


def mixture(
    n: int, k: int, rounds: int, variance: float, x: Tensor, mean: Tensor, fuse: Fuse = same, **_: Any
) -> Arrays:
    step, x, mean, prior = fuse(_mixture), x.view(n, -1), mean.view(k, -1), x.new_full((k,), 1 / k)
    for _round in range(rounds):
        mean, prior = step(x, mean, prior, variance)
    return {"mean": mean.view(-1), "prior": prior}


def _mixture(x: Tensor, mean: Tensor, prior: Tensor, variance: float) -> tuple[Tensor, Tensor]:
    share = (x @ (mean.T / variance) + (prior.log() - (mean * mean).sum(1) / (2 * variance))).softmax(1)
    mass = share.sum(0) + 1e-6
    return share.T @ x / mass[:, None], mass / len(x)


def reactor(
    n: int, limit: int, tolerance: float, feed: Tensor, catalyst: Tensor, fuse: Fuse = same, **_: Any
) -> Arrays:
    sweep, a, b, sweeps, residual = fuse(_reactor), torch.zeros_like(feed), torch.zeros_like(feed), 0, float("inf")
    while residual**0.5 / n > tolerance and sweeps < limit:
        a, b, change = sweep(feed, catalyst, a, b)
        sweeps, residual = sweeps + 1, change.item()
    return {"a": a, "b": b, "sweeps": torch.tensor([sweeps])}


def _reactor(feed: Tensor, catalyst: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    def relaxed(c: Tensor, supply: Tensor, other: Tensor) -> Tensor:
        m = slice(1, -1)
        around = c[:-2, m] + c[2:, m] + c[m, :-2] + c[m, 2:]
        return F.pad((around + supply[m, m]) / (4.1 + catalyst[m, m] * other[m, m]), (1, 1, 1, 1))

    new_a, new_b = relaxed(a, feed, b), relaxed(b, 1 - feed, a)
    return new_a, new_b, ((new_a - a) ** 2 + (new_b - b) ** 2).sum()


def bloom(threshold: float, image: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    return {"out": fuse(_bloom)(image, threshold)}


def _bloom(image: Tensor, threshold: float) -> Tensor:
    taps = (0.0625, 0.25, 0.375, 0.25, 0.0625)
    bright = F.pad((F.avg_pool2d(image, 2) - threshold).relu(), (2, 2, 2, 2), mode="replicate")
    h, w = bright.shape[1] - 4, bright.shape[2] - 4
    across = sum((tap * bright[..., k : k + w] for k, tap in enumerate(taps[1:], 1)), taps[0] * bright[..., :w])
    glow = sum((tap * across[:, k : k + h] for k, tap in enumerate(taps[1:], 1)), taps[0] * across[:, :h])
    lit = image + F.interpolate(glow[None], scale_factor=2)[0]
    return lit / (1 + lit)


def norm_pool(x: Tensor, weight: Tensor, gamma: Tensor, beta: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    y, pooled = fuse(_norm_pool)(x, weight, gamma, beta)
    return {"y": y, "pooled": pooled}


def _norm_pool(x: Tensor, weight: Tensor, gamma: Tensor, beta: Tensor) -> tuple[Tensor, Tensor]:
    y = F.conv2d(x, weight[..., None, None])
    return y, F.max_pool2d(F.batch_norm(y, None, None, gamma, beta, training=True).relu(), 2)


def routes(n: int, limit: int, to: Tensor, cost: Tensor, fuse: Fuse = same, **others: Any) -> Arrays:
    relax, distance, target = fuse(_routes), cost.new_full((n,), 10**9), to.long()
    distance[0] = 0
    for _round in range(limit):
        distance, changed = relax(distance, others["from"], target, cost)
        if not changed.item():
            break
    return {"distance": distance}


def _routes(distance: Tensor, source: Tensor, target: Tensor, cost: Tensor) -> tuple[Tensor, Tensor]:
    shorter = distance.scatter_reduce(0, target, distance[source] + cost, "amin")
    return shorter, (shorter != distance).any()


def rainfall(steps: int, u: Tensor, v: Tensor, limit: Tensor, vapour: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    step, rain = fuse(_rainfall), torch.zeros_like(vapour[0])
    for _step in range(steps):
        vapour, rain = step(vapour, rain, u, v, limit)
    return {"vapour": vapour, "rain": rain}


def _rainfall(q: Tensor, rain: Tensor, u: Tensor, v: Tensor, limit: Tensor) -> tuple[Tensor, Tensor]:
    side = torch.where(u > 0, q.roll(1, 2), q.roll(-1, 2))
    front = torch.where(v > 0, torch.cat([q[:, :1], q[:, :-1]], 1), torch.cat([q[:, 1:], q[:, -1:]], 1))
    moved = q + (0.4 * u).abs() * (side - q) + (0.4 * v).abs() * (front - q)
    falling, levels = torch.zeros_like(rain), []
    for k in reversed(range(len(q))):
        wet = moved[k] + 0.1 * falling
        excess = (wet - limit[k]).relu()
        falling = 0.9 * falling + excess
        levels.append(wet - excess)
    return torch.stack(levels[::-1]), rain + falling


def mel_bands(
    frames: int,
    hop: int,
    sound: Tensor,
    window: Tensor,
    cosine: Tensor,
    sine: Tensor,
    bank: Tensor,
    fuse: Fuse = same,
    **_: Any,
) -> Arrays:
    return {"mel": fuse(_mel_bands)(sound.unfold(0, len(window), hop)[:frames], window, cosine, sine, bank)}


def _mel_bands(frames: Tensor, window: Tensor, cosine: Tensor, sine: Tensor, bank: Tensor) -> Tensor:
    frames = frames * window
    return (((frames @ cosine.T) ** 2 + (frames @ sine.T) ** 2) @ bank.T + 1e-6).log10()


def prepare(name: str, values: dict[str, Any]) -> None:
    """Gives structure to the inputs that need it."""
    if name == "classify":  # Weights at the scale that training starts from.
        values["w1"].mul_(values["inputs"] ** -0.5)
        values["w2"].mul_(values["width"] ** -0.5)
    elif name == "logistic":
        values["label"].copy_(values["x"][:, :8].sum(1) > 0)
    elif name == "pagerank":
        values["first"] = power_law_rows(values["n"], values["links"])
        values["source"].random_(0, values["n"])
    elif name == "soft_spheres":  # Atoms are sorted in space, so a partner's number is near its owner's.
        first, pairs = values["first"], values["pairs"]
        ends = torch.empty_like(first[1:], dtype=torch.float64).uniform_(1, 3).cumsum(0)
        first[0], first[1:] = 0, (ends / ends[-1] * pairs).round()
        owner = torch.repeat_interleave(first.diff(), output_size=pairs)
        values["partner"].random_(-500, 500).add_(owner).remainder_(values["atoms"])
    elif name == "match_features":  # Each query is near one reference, so that rounding changes no match.
        values["factor"].mul_(values["dim"] ** -0.5).fill_diagonal_(1)
        values["query"].mul_(0.1).add_(values["reference"][values["match"].random_(0, values["references"])])
        values["match"].fill_(-1)
    elif name == "graph_layer":
        values["first"] = power_law_rows(values["nodes"], values["edges"])
        values["neighbour"].random_(0, values["nodes"])


def fewest_bytes(name: str, values: dict[str, Any]) -> int | None:
    """For a time loop, one pass over its state in each step. None where arithmetic or latency is the bound."""
    every_array: int = sum(value.nbytes for value in values.values() if torch.is_tensor(value))
    if every_array < 1e8:
        return None
    match name:
        case "corners" | "compressor" | "guided_filter" | "graph_layer" | "bloom":
            return every_array
        case "logistic":
            return int(values["epochs"] * every_array)
        case "shallow_water":
            return int(2 * values["steps"] * every_array)
        case "soft_spheres":
            return int(values["steps"] * every_array)
        case "reactor":
            return int(6 * values["limit"] * values["a"].nbytes)
    return None
