"""How many bits of random labels `auto` can fit, and whether its verdict ever trusts them."""

import argparse
import math

import numpy as np

from cocgp.grape import GrapeSettings, synthesize

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=10)
parser.add_argument("--evaluations", type=float, default=2e6)
args = parser.parse_args()

print("examples: fitted, trusted; the most bits fitted for each doubling of the search")
for count in (6, 9, 12, 15, 18, 22):
    fitted = []
    for seed in range(args.seeds):
        rng = np.random.default_rng([count, seed])
        inputs = rng.choice(10_000, (count, 1 + seed % 2), replace=False).tolist()
        examples = list(zip(inputs, rng.permutation(np.arange(count) % 2).tolist(), strict=True))
        result = synthesize(examples, GrapeSettings(seed=seed, evaluations=int(args.evaluations)))
        if result.evidence and result.solved_at:
            fitted.append(
                (result.evidence.is_enough, result.evidence.bits / math.log2(result.solved_at))
            )
    most = max((ratio for _, ratio in fitted), default=0)
    print(
        f"{count}: {len(fitted)}/{args.seeds}, {sum(t for t, _ in fitted)}; {most:.2f}", flush=True
    )
