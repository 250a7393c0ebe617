"""Matches faces to cells and scores the predictions. Shapes are fixed, to fit a CUDA graph."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import logsigmoid

from .labels import BOX, FACE_COLUMNS, IGNORE, LANDMARKS, is_in_profile
from .network import HEAD_CHANNELS, STRIDES

LEVEL_WEIGHTS = (1.0, 1.5, 2.5)  # small faces outnumber large ones
BOX_WEIGHT = 2.5
LANDMARK_WEIGHT = 0.5
MAX_CELLS_PER_FACE = 10
CROWD_CELLS = 60
FACE_FREE_WEIGHT = 2.5  # a face reported in an empty scene is the error that users mind most
SURE_MISTAKE_WEIGHT = 5.0  # added there, times the confidence
PROFILE_WEIGHT = 2.5
TEACHER_WEIGHT = 2.0
WINDOW = 5  # a face's candidates are this many cells square, at each level
TERMS = ("object", "quality", "box", "landmarks", "teachers")


class _Cells(NamedTuple):
    quality: Tensor  # logits
    presence: Tensor
    boxes: Tensor  # corners, in pixels
    points: Tensor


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

    def __call__(self, outputs: Tensor, faces: Tensor, taught: Tensor | None = None) -> Tensor:
        """Returns the TERMS for outputs [N, cells, 16] and faces [N, count, FACE_COLUMNS].

        `taught` is the teachers' outputs. Without it, their term is left out.
        """
        ours = self._decode(outputs)
        with torch.no_grad():
            log_score = (logsigmoid(ours.quality) + logsigmoid(ours.presence)) / 2
            owner, excused = self._assign(ours.boxes, log_score, faces)

        positive = (owner >= 0).float()
        truth = faces.gather(1, owner.clamp(min=0).unsqueeze(-1).expand(-1, -1, FACE_COLUMNS))
        true_boxes = truth[..., BOX]
        overlap = _iou(ours.boxes, true_boxes)
        labelled = ~truth[..., LANDMARKS.start].isnan()
        miss = _landmark_miss(ours.points, truth[..., LANDMARKS].nan_to_num(), true_boxes)
        taken = positive.sum(1, keepdim=True)
        confidence = ours.presence.detach().sigmoid()
        stress = torch.where(taken > 0, 1, 1 + SURE_MISTAKE_WEIGHT * confidence)
        stress = torch.where((owner >= 0) & is_in_profile(truth), PROFILE_WEIGHT, stress)
        terms = [
            cross_entropy(ours.presence, positive, reduction="none")
            * ((owner >= 0) | ~excused)
            * stress,
            cross_entropy(ours.quality, overlap.detach(), reduction="none") * positive,
            BOX_WEIGHT * (1 - overlap + _centre_distance(ours.boxes, true_boxes)) * positive,
            LANDMARK_WEIGHT * miss * labelled * positive,
        ]
        if taught is not None:
            theirs = self._decode(taught)
            # Teachers have a say on faces alone. On the background they teach their false faces.
            trust = torch.where(owner >= 0, theirs.presence.sigmoid(), excused.float())
            terms.append(TEACHER_WEIGHT * _disagreement(ours, theirs) * trust * (taken > 0))
        # Without this, one crowd would outweigh the rest of its batch.
        share = torch.where(taken > 0, (1 + taken / CROWD_CELLS).rsqrt(), FACE_FREE_WEIGHT)
        weight = self._cells[:, 3] * share
        return (torch.stack(terms) * weight).sum((1, 2)) / (positive * weight).sum().clamp(min=8)

    def _decode(self, outputs: Tensor) -> _Cells:
        origin, stride = self._cells[:, :2], self._cells[:, 2:3]
        quality, presence, bbox, kps = (outputs[..., part] for part in HEAD_CHANNELS.values())
        centre = (origin + bbox[..., :2]) * stride
        half = bbox[..., 2:].clamp(-4, 6).exp() * stride / 2
        boxes = torch.cat([centre - half, centre + half], -1)
        points = ((kps.unflatten(-1, (5, 2)) + origin[:, None]) * stride[:, None]).flatten(-2)
        return _Cells(quality.squeeze(-1), presence.squeeze(-1), boxes, points)

    def _assign(self, boxes: Tensor, log_score: Tensor, faces: Tensor) -> tuple[Tensor, Tensor]:
        """Dynamic-k matching: each cell's face or -1, and whether it looks at an ignored face."""
        step, stride = self._candidates[:, :2], self._candidates[:, 2:3]
        side, first = self._candidates[:, 3:4], self._candidates[:, 4]
        truth = faces[:, :, None, BOX]
        place = ((truth[..., :2] + truth[..., 2:]) / 2 / stride).long() + step
        exists = ((place >= 0) & (place < side)).all(-1) & (_area(truth) > 0)
        # Absent candidates point at cells all over, or their atomic writes would queue at one.
        spread = torch.arange(exists[0].numel(), device=faces.device) % boxes.shape[1]
        cell = first + place[..., 1] * side[:, 0] + place[..., 0]
        cell = torch.where(exists, cell, spread.view_as(exists[0]))
        flat = cell.flatten(1)
        proposed = boxes.gather(1, flat.unsqueeze(-1).expand(-1, -1, 4)).view(*cell.shape, 4)
        overlap = _iou(proposed, truth) * exists
        middle = (place + 0.5) * stride
        inside = ((middle > truth[..., :2]) & (middle < truth[..., 2:])).all(-1)
        cost = -3 * (overlap + 1e-6).log() - log_score.gather(1, flat).view_as(cell) + 3 * ~inside
        cost = cost.masked_fill(~exists, torch.inf)

        # A face takes as many cells as its best overlaps add up to.
        wanted = overlap.topk(MAX_CELLS_PER_FACE).values.sum(-1, keepdim=True).long()
        cheapest = cost.topk(MAX_CELLS_PER_FACE, largest=False).values
        limit = cheapest.gather(-1, (wanted - 1).clamp(0, MAX_CELLS_PER_FACE - 1))
        chosen = (cost <= limit) & exists
        ignored = faces[:, :, None, IGNORE] > 0

        # A cell that two faces want goes to the one that it fits better.
        bid = cost.masked_fill(~chosen | ignored, torch.inf).flatten(1)
        best = torch.full_like(log_score, torch.inf).scatter_reduce(1, flat, bid, "amin")
        won = (bid.isfinite() & (bid == best.gather(1, flat))).view_as(cell)
        number = torch.arange(faces.shape[1], device=faces.device).view(1, -1, 1)
        claim = torch.where(won, number, -1).flatten(1)
        owner = torch.full_like(best, -1, dtype=torch.long).scatter_reduce(1, flat, claim, "amax")
        near = (ignored & (chosen | (overlap > 0.35))).flatten(1).float()
        return owner, torch.zeros_like(best).scatter_add(1, flat, near) > 0


def _disagreement(ours: _Cells, theirs: _Cells) -> Tensor:
    """Of each cell, and zero where they agree. Shapes count where the teachers see a face."""
    shape = (
        _divergence(ours.quality, theirs.quality)
        + BOX_WEIGHT * (1 - _iou(ours.boxes, theirs.boxes))
        + LANDMARK_WEIGHT * _landmark_miss(ours.points, theirs.points, theirs.boxes)
    )
    return _divergence(ours.presence, theirs.presence) + theirs.presence.sigmoid() * shape


def _divergence(logits: Tensor, wanted: Tensor) -> Tensor:
    share = wanted.sigmoid()
    least = cross_entropy(wanted, share, reduction="none")
    return cross_entropy(logits, share, reduction="none") - least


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
