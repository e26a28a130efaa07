"""The main tuned numbers of `auto`, each with its reason. Pass another `Tuning` to `fit` to try
others. A number that only one file needs is named in that file.

Costs are logs of a mean squared error, so a gain of 0.1 takes a tenth off it.
"""

from dataclasses import dataclass

from cocgp.objectives import Prior

Pair = tuple[float, float]


@dataclass(frozen=True)
class Chances:
    """How often a move takes each of its turnings. Each turning finds some laws that the other
    misses, so none is certain. A pair is for a rough table and for a lawful one."""

    # The base
    by_price: Pair = (0.9, 0.65)  # it is the best at some price, and not just any size's
    regrow: Pair = (0.1, 0.25)  # a piece of it is cut, for a better one to take its place
    restart_short: float = 0.6  # a lineage starts from a short formula, and not from nothing
    shorten: float = 0.5  # a move on an exact formula only tries to write it more shortly
    rewrite: float = 0.6  # by algebra, and not by pruning

    # The gap. A rough base may have the wrong noise, or call a feature outliers.
    other_noise: float = 0.15
    first_order: float = 0.6  # the noise only weighs the rows, which keeps a sum linear
    no_outliers: float = 0.7
    free_powers: float = 0.5  # a law's part shows best once the powers make up for the rest
    more_powers: float = 0.6  # of columns that the site lacks, too

    # Parts
    brackets: float = 0.6  # of the base are factors of a new term
    waves: Pair = (0.15, 0.5)  # of the columns are
    combined_index: Pair = (0.25, 0.6)  # a curve is drawn over several columns
    product_index: float = 0.7  # over their product, and not their sum
    own_index: float = 0.3  # over a subformula of the base
    log_index: float = 0.3
    reciprocal: float = 0.2
    inverse_index: float = 0.3  # likewise for a factor
    centred: float = 0.25  # islands' inputs are standardised, which suits tables more than laws
    cross: float = 0.3  # another formula's parts compete with the islands'

    # Pieces
    fewer_powers: float = 0.4  # stand beside an exponential, for which any could make up
    piece: Pair = (0.5, 0.75)  # a move from nothing seeks only a piece, over few inputs
    split: float = 0.7  # that piece is less than the whole formula
    keep_term: float = 0.25  # a term with no fitted constant is taken to be right
    keep_lone_term: float = 0.7  # likewise, if no other term reads one of its columns
    keep_wave: float = 0.8
    keep_factors: tuple[float, ...] = (0.3, 0.85)  # shares of a piece's, beside a new curve
    descend: float = 0.4  # into a bracket
    one_factor: float = 0.5  # only one doubtful factor's columns are taken, and not all of theirs
    sound_factor: float = 0.4  # is taken, of a term that has no doubtful one
    more_columns: float = 0.25  # than the piece reads are offered
    guess_wave: float = 0.4  # a fitted wave is taken for a plain one
    guess_angle: float = 0.25  # a column acts through its cosine
    difference: float = 0.5  # two angles act through their difference
    reduce: float = 0.8  # columns act through dimensionless products

    # Constants
    loosen: float = 0.3  # resting ones are freed after a small gain
    loosen_leap: float = 0.85  # and after a large one, if the formula has few
    unsign: float = 0.15  # even powers may then move too
    widen: float = 0.7  # a freed term gets powers of the columns
    raise_whole: float = 0.3


@dataclass(frozen=True)
class Tuning:
    # Sample
    sample_rows: int = 4096  # more would show only gains too small to be worth a node
    extreme_rows: int = 24  # of a longer table, so that no regime is missed for having few rows
    far_from_zero: float = 100  # spans; such a column is shifted, to keep fits well conditioned
    max_size: int = 100

    # Score
    prior: Prior = Prior()  # noqa: RUF009
    rough: Pair = (0.02, 0.12)  # unexplained shares between which laws fade out
    rough_rows: float = 150  # a rough fit's description is priced as if it had this many more rows
    rough_share: float = 0.6  # of its own rows at most, or a few dozen would be overfitted
    first_nats: float = 12.0  # are paid in full all the same, so that pure noise gets no formula
    digit_rows: float = 10  # on so few rows digits cost half, or no curve could pay for its own
    most_digits: float = 8.0  # nats for one constant, lest exact rows buy any length to save one
    # A pair here is for a rough fit and for a close one, which rests on more evidence.
    leaning: Pair = (3.0, 1.0)  # the weight of the nats for resting on single rows
    wild_nats: Pair = (10.0, 0.15)  # for each factor of e by which it strays outside the table
    outlier_nats: Pair = (7.0, 2.0)  # beside those that name the row; normal noise then gives none
    wave_nats: float = 8.0  # for each wave in a rough fit, where any bend would do as well
    wave_cost: float = 0.06  # likewise, in cost, since a long table makes any bend significant
    outlier_share: float = 0.08  # more wrong rows than this are a regime that the formula misses
    # What a rough fit leaves is not noise. Unequal noise must gain this times the unexplained
    # share, or skewed tables would be fitted for their small values and predicted worse.
    misfit_doubt: float = 2.0
    most_doubt: float = 0.7
    exact_node_nats: float = 1.0  # of exact formulas, which are one law, people write the shortest
    pole_nats: float = 8.0  # for a noisy law that is undefined somewhere between its rows
    wild_cost: float = 0.04  # as `wild_nats` but in cost, for a formula so long that it is no law
    law_sizes: tuple[int, int] = (15, 40)  # between which a formula stops looking like a law
    growth_sizes: tuple[int, int] = (8, 20)  # likewise a plain growth, which may well stray

    # Propose: how often each kind of move is made, on a rough table and on a lawful one
    lawful: float = 0.01  # an unexplained share below which a table may well follow a law
    chances: Chances = Chances()
    moves: int = 3  # for each run of the islands
    products: Pair = (3.0, 3.0)
    shapes: Pair = (2.0, 2.0)
    factors: Pair = (0.1, 2.0)
    straightened: Pair = (0.1, 2.0)
    ratios: Pair = (0.1, 2.5)
    bends: Pair = (0.5, 0.5)
    freedom: Pair = (0.5, 0.5)
    prunings: Pair = (1.5, 1.5)
    rewrites: Pair = (0.5, 0.7)
    negligible: Pair = (0.003, 0.15)  # shares of a piece's slopes that may be only its error
    evidence: float = 30.0  # rows × gain at which a real gain stands clear of many chance ones
    least_rows: int = 256  # that parts are screened on; enough to show any law's shape
    most_rows: int = 2048
    columns: int = 10  # that a move or an island sees at once, as its choices multiply with them

    # Evolve
    generations: int = 400  # for one part; ten times as many find hardly more laws
    work: int = 1_500_000  # node evaluations for one part, which bounds it on long predictors
    core_rows: int = 128  # the most that a core is sent for one part; they take 10 ms to get there
    core_work: int = 500_000  # for each of its lanes, which takes about as long again
    core_stride: int = 4  # steps whose moves the host makes meanwhile
    most_active: int = 10  # larger parts are built by several grafts, with constants fitted

    # Refine
    trial_steps: int = 5  # of Levenberg-Marquardt, after which a graft must have gained
    trial_share: float = 0.1  # of what its base's nodes gained on average
    full_steps: int = 30
    rows_per_constant: int = 10  # over the gain hoped for, so that their noise doesn't hide it
    snapping: bool = True
    node_nats: float = 1.5  # what a node usually costs under the prior, as a price for snapping

    # Archive
    lineages: int = 8
    patience: int = 12  # steps without headway after which a lineage starts again
    headway: float = 0.2
    short: int = 14  # lineages start from at most this size, and build on up to three times it
    main_shares: tuple[float, float, float] = (0.85, 0.45, 0.2)  # noisy, unfinished, well fitted

    # Choose
    size_cost: float = 3e-5  # times size squared: a long formula's last nodes must gain more
    well_fitted: float = 1e-4  # an unexplained share below which a smooth residual is numerical
    very_well_fitted: float = 1e-6  # past this share, a far longer formula must be exact
    far_longer: float = 2.5  # times as long; that is a model of the numerical error, not a law
    law_constants: int = 5  # at most, in such an exact formula; with more, it can mimic anything
    knee: float = 0.35  # past that, nodes must gain this share of what the earlier ones did
    evident_size: int = 12  # an exact fit this short ends the search; a longer one must last

    # Tasks
    solo_steps: int = 40  # that run in turn, while each builds on the last and workers start
    steps_per_lag: int = 20  # then a task starts ahead of one more for each so many steps
    lag: int = 7  # at most; fewer leave a second core idle
    steps_per_turn: int = 250  # a task grows by a turn for each lane after this many steps
    most_turns: int = 4  # so that a task on a worker ends soon after the time is up
