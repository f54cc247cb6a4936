"""A label of -100 switches the gather off."""

import triton
import triton.language as tl


@triton.jit
def _picked(scores_ptr, labels_ptr, out_ptr, classes):
    row = tl.program_id(0)
    label = tl.load(labels_ptr + row)
    score = tl.load(scores_ptr + row * classes + label, mask=label != -100, other=0.0)
    tl.store(out_ptr + row, tl.where(label == -100, 0.0, score))


def picked_scores(scores, labels):
    scores, labels = scores.contiguous(), labels.contiguous()
    rows, classes = scores.shape
    out = scores.new_empty(rows)
    _picked[(rows,)](scores, labels, out, classes)
    return out
