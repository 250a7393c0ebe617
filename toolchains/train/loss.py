"""Matches targets to cells and scores the predictions. Shapes are fixed, to fit a CUDA graph."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid, max_pool2d

from .labels import BOX, COLUMNS, FACE, HEAD, IGNORE, LANDMARKS, UNLABELLED, is_in_profile
from .network import FACE_CHANNELS, FACE_WIDTH, HEAD_CHANNELS, STRIDES

LEVEL_WEIGHTS = (1.0, 1.5, 2.5)  # small targets outnumber large ones
BOX_WEIGHT = 2.5
LANDMARK_WEIGHT = 0.5
HEAD_WEIGHT, HEAD_BOX_WEIGHT = 0.8, 1.2
MAX_CELLS_PER_TARGET = 10
CROWD_CELLS = 100
EMPTY_WEIGHT = 2.5  # somebody reported in an empty scene is the error that users mind most
SURE_MISTAKE_WEIGHT = 5.0  # added there, times the confidence
STRAY_WEIGHT = 1.5  # the same in other scenes, away from every face and head
PROFILE_WEIGHT = 2.5
TEACHER_WEIGHT = 2.0
WINDOW = 5  # a target's candidates are this many cells square, at each level
TERMS = ("object", "quality", "box", "landmarks", "head", "head box", "teachers")


class _Faces(NamedTuple):
    quality: Tensor  # logits
    presence: Tensor
    boxes: Tensor  # corners, in pixels
    points: Tensor


class _Matches(NamedTuple):
    """Each is [kinds, N, cells, ...]."""

    positive: Tensor
    excused: Tensor  # the cell looks at something ignored or unlabelled
    truth: Tensor  # the row of a positive cell's target


class DetectionLoss:
    def __init__(self, crop_px: int, device: torch.device) -> None:
        cells: list[tuple[float, ...]] = []
        candidates = []
        reach = range(-(WINDOW // 2), WINDOW // 2 + 1)
        for stride, weight in zip(STRIDES, LEVEL_WEIGHTS, strict=True):
            side = crop_px // stride
            candidates += [(x, y, stride, side, len(cells)) for y in reach for x in reach]
            cells += [(x, y, stride, weight) for y in range(side) for x in range(side)]
        self._cells = torch.tensor(cells, device=device)
        self._candidates = torch.tensor(candidates, device=device)
        self._edges = torch.arange(0, crop_px, STRIDES[0], device=device)

    def __call__(self, outputs: Tensor, targets: Tensor, taught: Tensor | None = None) -> Tensor:
        """The TERMS for outputs [N, cells, width] and targets [N, kinds, count, COLUMNS].

        `taught` is the teachers' outputs. Terms that do not apply are zero.
        """
        faces = self._faces(outputs)
        kinds = [(faces.presence, faces.quality, faces.boxes)]
        if finds_heads := outputs.shape[-1] > FACE_WIDTH:
            score, bbox = (outputs[..., part] for part in HEAD_CHANNELS.values())
            kinds.append((score[..., 0], score[..., 0], self._boxes(bbox)))
        presence, quality, boxes = (torch.stack(parts) for parts in zip(*kinds, strict=True))
        with torch.no_grad():
            log_score = (logsigmoid(quality) + logsigmoid(presence)) / 2
            matches = self._match(boxes, log_score, targets.transpose(0, 1)[: len(kinds)])
            stress, weight = self._weights(presence, matches, targets)

        positive, true_boxes = matches.positive, matches.truth[..., BOX]
        overlap = _iou(boxes, true_boxes)
        misplacement = (1 - overlap + _centre_distance(boxes, true_boxes)) * positive
        points = matches.truth[FACE, ..., LANDMARKS]
        miss = _landmark_miss(faces.points, points.nan_to_num(), true_boxes[FACE])
        fit, is_face = overlap.detach(), positive[FACE]
        face_terms = {
            "object": _cross_entropy(faces.presence, is_face.float()) * stress[FACE],
            "quality": _cross_entropy(faces.quality, fit[FACE]) * is_face,
            "box": BOX_WEIGHT * misplacement[FACE],
            "landmarks": LANDMARK_WEIGHT * miss * ~points[..., 0].isnan() * is_face,
        }
        if taught is not None:
            theirs = self._faces(taught)
            # Teachers have a say on faces alone. On the background they teach their false faces.
            trust = torch.where(is_face, theirs.presence.sigmoid(), matches.excused[FACE].float())
            trust = trust * is_face.any(1, keepdim=True)
            face_terms["teachers"] = TEACHER_WEIGHT * _disagreement(faces, theirs) * trust
        terms = {name: (term * weight[FACE]).sum() for name, term in face_terms.items()}
        if finds_heads:
            # A head has one score, for presence and fit alike.
            wrong = _cross_entropy(presence[HEAD], fit[HEAD].sqrt() * positive[HEAD])
            terms["head"] = HEAD_WEIGHT * (wrong * stress[HEAD] * weight[HEAD]).sum()
            terms["head box"] = HEAD_BOX_WEIGHT * (misplacement[HEAD] * weight[HEAD]).sum()
        return torch.stack([terms.get(name, outputs.new_zeros(())) for name in TERMS])

    def _weights(
        self, presence: Tensor, matches: _Matches, targets: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What each cell counts for: in its presence term alone, and in all its terms."""
        positive = matches.positive
        taken = positive.sum(-1, keepdim=True)
        rows = targets.flatten(1, 2)
        is_clear = ~self._touched(rows, _area(rows[..., BOX]) > 0)
        sureness = torch.where(taken > 0, STRAY_WEIGHT, SURE_MISTAKE_WEIGHT) * presence.sigmoid()
        negative = (1 + sureness * is_clear) * ~matches.excused
        profile = torch.where(is_in_profile(matches.truth), PROFILE_WEIGHT, 1.0)
        # Without this, one crowd would outweigh the rest of its batch.
        share = torch.where(taken > 0, (1 + taken / CROWD_CELLS).rsqrt(), EMPTY_WEIGHT)
        weight = self._cells[:, 3] * share
        total = (positive * weight).sum((1, 2), keepdim=True).clamp(min=8)
        return torch.where(positive, profile, negative), weight / total

    def _faces(self, outputs: Tensor) -> _Faces:
        origin, stride = self._cells[:, :2], self._cells[:, 2:3]
        quality, presence, bbox, kps = (outputs[..., part] for part in FACE_CHANNELS.values())
        points = ((kps.unflatten(-1, (5, 2)) + origin[:, None]) * stride[:, None]).flatten(-2)
        return _Faces(quality.squeeze(-1), presence.squeeze(-1), self._boxes(bbox), points)

    def _boxes(self, bbox: Tensor) -> Tensor:
        origin, stride = self._cells[:, :2], self._cells[:, 2:3]
        centre = (origin + bbox[..., :2]) * stride
        half = bbox[..., 2:].clamp(-4, 6).exp() * stride / 2
        return torch.cat([centre - half, centre + half], -1)

    def _touched(self, rows: Tensor, chosen: Tensor) -> Tensor:
        """[N, cells]: whether a cell overlaps the box of any chosen row of [N, count, COLUMNS]."""
        low, high = rows[..., 0:2, None], rows[..., 2:4, None]
        spans = (low < self._edges + STRIDES[0]) & (high > self._edges) & chosen[..., None, None]
        finest = (spans[:, :, 1].float().mT @ spans[:, :, 0].float()).unsqueeze(1)
        levels = [max_pool2d(finest, stride // STRIDES[0]).flatten(1) for stride in STRIDES]
        return torch.cat(levels, 1) > 0

    def _match(self, boxes: Tensor, log_score: Tensor, targets: Tensor) -> _Matches:
        """The kinds are matched apart, but in one batch."""
        rows = targets.flatten(0, 1)
        owner, excused = self._assign(boxes.flatten(0, 1), log_score.flatten(0, 1), rows)
        excused = excused | self._touched(rows, rows[..., IGNORE] == UNLABELLED)
        truth = rows.gather(1, owner.clamp(min=0).unsqueeze(-1).expand(-1, -1, COLUMNS))
        return _Matches(*(x.unflatten(0, (len(boxes), -1)) for x in (owner >= 0, excused, truth)))

    def _assign(self, boxes: Tensor, log_score: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Dynamic-k matching: each cell's row or -1, and whether it looks at an ignored one."""
        step, stride = self._candidates[:, :2], self._candidates[:, 2:3]
        side, first = self._candidates[:, 3:4], self._candidates[:, 4]
        truth = rows[:, :, None, BOX]
        place = ((truth[..., :2] + truth[..., 2:]) / 2 / stride).long() + step
        exists = ((place >= 0) & (place < side)).all(-1) & (_area(truth) > 0)
        # Absent candidates point at cells all over, or their atomic writes would queue at one.
        spread = torch.arange(exists[0].numel(), device=rows.device) % boxes.shape[1]
        cell = first + place[..., 1] * side[:, 0] + place[..., 0]
        cell = torch.where(exists, cell, spread.view_as(exists[0]))
        flat = cell.flatten(1)
        proposed = boxes.gather(1, flat.unsqueeze(-1).expand(-1, -1, 4)).view(*cell.shape, 4)
        overlap = _iou(proposed, truth) * exists
        middle = (place + 0.5) * stride
        inside = ((middle > truth[..., :2]) & (middle < truth[..., 2:])).all(-1)
        cost = -3 * (overlap + 1e-6).log() - log_score.gather(1, flat).view_as(cell) + 3 * ~inside
        cost = cost.masked_fill(~exists, torch.inf)

        # A target takes as many cells as its best overlaps add up to.
        wanted = overlap.topk(MAX_CELLS_PER_TARGET).values.sum(-1, keepdim=True).long()
        cheapest = cost.topk(MAX_CELLS_PER_TARGET, largest=False).values
        limit = cheapest.gather(-1, (wanted - 1).clamp(0, MAX_CELLS_PER_TARGET - 1))
        chosen = (cost <= limit) & exists
        ignored = rows[:, :, None, IGNORE] > 0

        # A cell that two targets want goes to the one that it fits better.
        bid = cost.masked_fill(~chosen | ignored, torch.inf).flatten(1)
        best = torch.full_like(log_score, torch.inf).scatter_reduce(1, flat, bid, "amin")
        won = (bid.isfinite() & (bid == best.gather(1, flat))).view_as(cell)
        number = torch.arange(rows.shape[1], device=rows.device).view(1, -1, 1)
        claim = torch.where(won, number, -1).flatten(1)
        owner = torch.full_like(best, -1, dtype=torch.long).scatter_reduce(1, flat, claim, "amax")
        near = (ignored & (chosen | (overlap > 0.35))).flatten(1).float()
        return owner, torch.zeros_like(best).scatter_add(1, flat, near) > 0


def _disagreement(ours: _Faces, theirs: _Faces) -> Tensor:
    """Of each cell, and zero where they agree. Shapes count where the teachers see a face."""
    shape = (
        _divergence(ours.quality, theirs.quality)
        + BOX_WEIGHT * (1 - _iou(ours.boxes, theirs.boxes))
        + LANDMARK_WEIGHT * _landmark_miss(ours.points, theirs.points, theirs.boxes)
    )
    return _divergence(ours.presence, theirs.presence) + theirs.presence.sigmoid() * shape


def _divergence(logits: Tensor, wanted: Tensor) -> Tensor:
    share = wanted.sigmoid()
    return _cross_entropy(logits, share) - _cross_entropy(wanted, share)


def _cross_entropy(logits: Tensor, shares: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, shares, reduction="none")


def _landmark_miss(points: Tensor, wanted: Tensor, boxes: Tensor) -> Tensor:
    return (points - wanted).abs().sum(-1) / _area(boxes).clamp(min=1).sqrt()


def _area(boxes: Tensor) -> Tensor:
    size = (boxes[..., 2:] - boxes[..., :2]).clamp(min=0)
    return size[..., 0] * size[..., 1]


def _iou(a: Tensor, b: Tensor) -> Tensor:
    corners = [torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:])]
    shared = _area(torch.cat(corners, -1))
    return shared / (_area(a) + _area(b) - shared + 1e-6)


def _centre_distance(a: Tensor, b: Tensor) -> Tensor:
    """DIoU's penalty: the squared distance between centres over the hull's squared diagonal."""
    gap = (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2
    hull = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
    return gap.square().sum(-1) / (hull.square().sum(-1) + 1e-6)
