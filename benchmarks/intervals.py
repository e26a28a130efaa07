"""How often a constant's 95% interval holds its true value, over noisy draws of known laws."""

import searching

# isort: split
import forms
import numpy as np

# A law, its constants, a range, the rows, and the noise as shares of the value and of the range
LAWS = [
    ("{}*x0 + {}", (2.71, 4.13), (0, 10), 30, 0, 0.02),
    ("{}*exp(-{}*x0)", (8.3, 0.417), (0, 9), 40, 0, 0.01),
    ("{}*x0**{}", (3.37, 0.713), (0.05, 90), 60, 0.04, 0),
    ("{}*x0/(x0 + {})", (212.7, 0.643), (0.1, 8), 50, 0, 0.01),
    ("{}*exp(-{}/x0)", (4.2e9, 8317), (290, 480), 80, 0.02, 0),
]

if __name__ == "__main__":
    args = searching.parser(__doc__, seconds=0.3, seeds=40).parse_args()
    covered, others = [], 0
    for seed in searching.seeds(args):
        for place, (text, truths, ends, rows, relative, equal) in enumerate(LAWS):
            rng, formula = (
                np.random.default_rng([seed, place]),
                forms.parsed(text.format(*truths), 1),
            )
            law = forms.Law({}, formula, [forms.Variable(*ends, ["log"] if relative else [])])
            X, y = law.draw(rows, rng)
            y = rng.normal(y, relative * y + equal * np.ptp(y))
            model = searching.fit(
                X, y, searching.settings(args, time=args.seconds, seed=seed)
            ).model
            if not law.is_met_by(forms.parsed(model.text(), 1), rng):
                others += 1
                continue
            for truth in truths:  # one that was printed as exact, with no error, is a miss
                near = [abs(abs(c.value) - truth) < 1.96 * c.error for c in model.constants]
                covered.append(any(near))
    draws = args.seeds * len(LAWS)
    print(f"{np.mean(covered):.1%} of {len(covered)} intervals hold the truth")
    print(f"{others} of {draws} draws gave another form")
