"""Steps of a program that marked none, from what its loop repeats.

Each rule finds the *core* of every step: a range of actions. The actions between two cores are
then shared out between them.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import Ints, Mask, maxima_by, run_starts, sums_by, united
from tfprof_widgets.model.pytorch import optimizer_steps
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.steps.actions import Actions, action_names
from tfprof_widgets.model.steps.windows import new_steps, window_at
from tfprof_widgets.model.trace import Trace
from tfprof_widgets.read.events import PYTORCH

_KERAS_CALL = (
    r"^((train|test|predict)_function|one_step_on_(data|iterator)\w*|multi_step_on_(data|iterator)"
    r"|__inference_(train|test|predict)_function_\d+)$"  # TensorFlow 2.2 records no call around the function
)

_SIGNIFICANT = 0.05
"""The share of the work below which an action is a helper, such as a random key or a metric."""
_MOST_CALLS_PER_FETCH = 10
_MOST_CALLS_PER_STEP = 5
"""Of the main function. Anything rarer, such as an evaluation every tenth step, is not part of the pattern."""
_LONGEST_PATTERN_SAMPLE = 3000


class _Cores(NamedTuple):
    first: Ints
    last: Ints


_NONE = _Cores(np.empty(0, np.int64), np.empty(0, np.int64))


def infer_steps(trace: Trace, actions: Actions) -> pd.DataFrame:
    if len(steps := keras_steps(trace, actions)):
        return steps
    if len((cores := _after_each_fetch(actions)).first) > 1:
        return _around(cores, actions, lead=0)
    if len((cores := _until_each_update(trace, actions)).first) > 1:
        return _around(cores, actions, lead=0)
    if len((cores := _repeated_work(actions)).first) > 1 and (trace.framework != PYTORCH or _is_a_loop(cores, actions)):
        return _around(cores, actions, lead=_lead(cores, actions))
    return new_steps(_NONE.first, _NONE.last, [], "inferred")


def keras_steps(trace: Trace, actions: Actions) -> pd.DataFrame:
    """Each of Keras's calls is a step, from the fetch of its batch. Callbacks run between steps."""
    calls = np.flatnonzero(actions.names.contain(_KERAS_CALL))
    boundaries = np.append(-1, united(calls, np.flatnonzero(actions.makes_iterator)))
    fetches = np.append(np.flatnonzero(actions.is_fetch), len(actions))
    previous = boundaries[np.searchsorted(boundaries, calls) - 1]
    first = np.minimum(fetches[np.searchsorted(fetches, previous)], calls)

    # Training and validation share a name in Keras 3, but not a concrete function.
    names = [actions.names.labels[code] for code in actions.names.codes[calls]]
    functions = np.array(names, object)
    runs = trace.tree.outermost(Role.FUNCTION)
    call = window_at(actions.start_ps[calls], actions.end_ps[calls], trace.events.start_ps[runs])
    inside = (call >= 0) & np.isin(trace.events.line[runs], trace.events.line[actions.rows[:1]])
    functions[call[inside]] = action_names(trace, runs[inside]).tolist()
    return new_steps(
        actions.start_ps[first], actions.end_ps[calls], names, "inferred", function=list(functions), is_keras=True
    )


def _after_each_fetch(actions: Actions) -> _Cores:
    """A step begins at a fetch that real work follows; fetches with none between them feed one step."""
    fetches = np.flatnonzero(actions.is_fetch)
    if len(fetches) < 2:
        return _NONE
    segment = np.cumsum(actions.is_fetch | actions.makes_iterator, dtype=np.int64)
    weight_ps = sums_by(segment, actions.weight_ps, segment[-1] + 1)[segment[fetches]]
    is_call = actions.is_work & ~actions.is_eager
    calls = sums_by(segment, is_call, segment[-1] + 1)[segment[fetches]]
    if _calls_dominate(actions):
        main_calls = np.bincount(actions.names.codes)[_heaviest(actions, is_call)]
        if main_calls > _MOST_CALLS_PER_FETCH * len(fetches):
            return _NONE
        works = calls > 0
    elif len(actions.trace.loader.fetches):
        works = weight_ps > 0
    else:
        works = weight_ps > _SIGNIFICANT * np.quantile(weight_ps, 0.75)
    # A failed fetch ends a pass, whatever follows it before the next iterator is made.
    passes = np.cumsum(actions.makes_iterator)[fetches]
    bundle = np.cumsum(run_starts(passes) | np.append(True, works[:-1]))
    firsts = fetches[np.searchsorted(bundle, bundle[works])]

    significant = np.flatnonzero(is_call if _calls_dominate(actions) else actions.is_work)
    last = maxima_by(segment[significant], significant, np.zeros(segment[-1] + 1, np.int64))[segment[fetches[works]]]
    cores = _Cores(firsts, last)
    return _without_epoch_ends(cores, actions, run_starts(passes[works][::-1])[::-1])


def _until_each_update(trace: Trace, actions: Actions) -> _Cores:
    """A step ends with its optimizer's update. What the first has beyond the second's length is set-up."""
    last = np.unique(np.searchsorted(actions.start_ps, trace.events.end_ps[optimizer_steps(trace.tree)])) - 1
    last = last[last >= 0]
    return _Cores(np.append(max(2 * last[0] - last[1] + 1, 0), last[:-1] + 1), last) if len(last) > 1 else _NONE


def _is_a_loop(cores: _Cores, actions: Actions) -> bool:
    """Where every op is an action, something always repeats. A loop's turns are alike, and hold most of them."""
    lengths, counts = np.unique(np.diff(cores.first), return_counts=True)
    return bool(
        len(cores.first) > 2 and 2 * (lengths * (counts + 1))[counts.argmax()] > len(actions) and counts.max() > 1
    )


def _without_epoch_ends(cores: _Cores, actions: Actions, ends_pass: Mask) -> _Cores:
    """What follows the last fetch of a pass counts only as far as it resembles the step before."""
    first, last, keep = cores.first, cores.last.copy(), np.ones(len(cores.first), bool)
    codes = actions.names.codes
    for step in np.flatnonzero(ends_pass & ~np.append(True, ends_pass[:-1])).tolist():
        usual, own = (np.arange(first[index], last[index] + 1) for index in (step - 1, step))
        usual, own = usual[actions.is_work[usual]], own[actions.is_work[own]]
        keep[step] = codes[usual[actions.weight_ps[usual].argmax()]] in codes[own]
        alike = own[np.isin(codes[own], codes[usual])][: len(usual)]
        last[step] = alike[-1] if len(alike) else last[step]
    return _Cores(first[keep], last[keep])


def _calls_dominate(actions: Actions) -> bool:
    return bool(actions.weight_ps[~actions.is_eager].sum() > 0.3 * actions.weight_ps.sum())


def _heaviest(actions: Actions, among: Mask) -> int:
    """The name with most work among those that repeat."""
    codes, count = actions.names.codes[among], len(actions.names.labels)
    return int((sums_by(codes, actions.weight_ps[among], count) * (np.bincount(codes, minlength=count) > 1)).argmax())


def _repeated_work(actions: Actions) -> _Cores:
    """A step for each turn of the pattern in which the heaviest function or op recurs."""
    if not actions.weight_ps.any():
        return _NONE
    codes, weight_ps = actions.names.codes, actions.weight_ps
    by_calls = _calls_dominate(actions)
    main = np.flatnonzero(
        codes == _heaviest(actions, actions.is_work & ~actions.is_eager if by_calls else actions.is_work)
    )
    repeated_ps = weight_ps * (np.bincount(codes)[codes] > 1)  # one-off work between two helpers makes no loop
    if len(main) < 2 or repeated_ps[main[0] : main[-1] + 1].sum() < 2 * _SIGNIFICANT * weight_ps.sum():
        return _NONE
    second = _second_loop(actions, main) if by_calls else main[:0]

    telling = ~np.isin(codes, codes[second])
    if by_calls:
        telling &= sums_by(codes, weight_ps, len(actions.names.labels))[codes] > _SIGNIFICANT / 2 * weight_ps.sum()
    period = _period(codes, telling, main, _MOST_CALLS_PER_STEP if by_calls else len(main))
    turns = main[: len(main) // period * period].reshape(-1, period)
    first, last = np.append(turns[:, 0], second), np.append(turns[:, -1], second)
    return _Cores(np.sort(first), np.sort(last))


def _second_loop(actions: Actions, main: Ints) -> Ints:
    """The calls of a function that runs in bursts of its own between the main one's, as validation does."""
    later = ~actions.is_eager & actions.is_work & (np.arange(len(actions)) > main[0])
    calls = pd.DataFrame({"name": actions.names.codes, "gap": np.searchsorted(main, np.arange(len(actions)))})
    by_name = calls.assign(weight_ps=actions.weight_ps)[later].groupby("name")
    gaps, weight_ps = by_name["gap"].nunique(), by_name["weight_ps"].sum()
    in_bursts = (by_name.size() >= 2 * gaps) & (gaps < len(main) / 2)
    heavy = weight_ps / by_name.size() > _SIGNIFICANT * np.median(actions.weight_ps[main])
    candidates = weight_ps[in_bursts & heavy]
    return np.flatnonzero(later & (actions.names.codes == candidates.idxmax())) if len(candidates) else main[:0]


def _period(codes: Ints, telling: Mask, main: Ints, longest: int) -> int:
    """After how many occurrences of the main action the actions between them repeat."""
    scrambled = pd.util.hash_array(codes.astype(np.int64)) * telling
    between = np.diff(np.cumsum(scrambled)[main[:_LONGEST_PATTERN_SAMPLE]])
    periods = range(1, max(min(longest, (len(between) + 1) // 3), 1) + 1)
    fits = np.array(
        [np.mean(between[period:] == between[:-period]) if len(between) > period else 1 for period in periods]
    )
    return int(np.argmax(fits >= 0.98 * fits.max())) + 1


def _matching(left: Ints, right: Ints) -> int:
    """The length of the prefix that two sequences share."""
    shared = min(len(left), len(right))
    return int(np.append(left[:shared] != right[:shared], True).argmax())


def _lead(cores: _Cores, actions: Actions) -> int:
    """How many actions of the loop's body come before the core: those that also precede the very first."""
    codes = actions.names.codes
    return _matching(codes[: cores.first[0]][::-1], codes[cores.last[0] + 1 : cores.first[1]][::-1])


def _around(cores: _Cores, actions: Actions, lead: int) -> pd.DataFrame:
    codes = actions.names.codes
    usual_ps = sums_by(codes, actions.weight_ps, len(actions.names.labels))[codes]  # one call's own time is noisy
    ranges = zip(cores.first.tolist(), cores.last.tolist(), strict=True)
    main = np.array([first + usual_ps[first : last + 1].argmax() for first, last in ranges])
    iterators = np.append(-1, np.flatnonzero(actions.makes_iterator))
    iterator = iterators[np.searchsorted(iterators, cores.first) - 1]
    first = np.max([cores.first - lead, np.append(0, cores.last[:-1] + 1), iterator + 1], axis=0)
    following = np.append(first[1:], len(actions))

    # The last step of a pass takes only what also followed the step before it.
    last = following - 1
    function = np.where(actions.is_eager[main], -1, codes[main])
    opens_pass = run_starts(iterator, function)
    for step in np.flatnonzero(np.append(opens_pass[1:], True)).tolist():
        usual = codes[cores.last[step - 1] + 1 : first[step]] if not opens_pass[step] else codes[:0]
        last[step] = cores.last[step] + _matching(usual, codes[cores.last[step] + 1 : following[step]])
    names = ["eager step" if code < 0 else actions.names.labels[code] for code in function.tolist()]
    return new_steps(actions.start_ps[first], actions.end_ps[last], names, "inferred", joins_up=True)


def graph_loop(trace: Trace, actions: Actions) -> pd.DataFrame:
    """A call that holds the whole loop has a step for each batch it fetches. An RNN's loop fetches none."""
    tree, events, loop = trace.tree, trace.events, trace.dataset_loop
    if len(loop.fetches):
        start_ps = np.sort(events.start_ps[loop.fetches])
        call = window_at(actions.start_ps, actions.end_ps, start_ps)
        # The last fetch of each call finds the data at its end, and only closes the step before it.
        steps = np.flatnonzero((call[:-1] == call[1:]) & (call[:-1] >= 0))
        start_ps, end_ps, call = start_ps[steps], start_ps[steps + 1], call[steps]
    else:
        waits = tree.outermost(Role.INPUT_WAIT)
        waits = waits[events.has("id", waits) & np.isin(events.line[trace.origin[waits]], events.line[actions.rows])]
        call = window_at(actions.start_ps, actions.end_ps, trace.issued_ps(waits))
        busiest = np.bincount(call[call >= 0], minlength=1).argmax()
        waits = waits[call == busiest]
        iterations = pd.Series(events.start_ps[waits]).groupby(events.integers("iter_num", waits)).min()
        start_ps = np.sort(iterations.to_numpy()) if len(iterations) > 1 else _NONE.first
        call = np.full(len(start_ps), busiest)
        end_ps = np.append(start_ps[1:], actions.end_ps[call[:1]])
    names = [actions.names.labels[code] for code in actions.names.codes[call]]
    return new_steps(start_ps, end_ps, names, "inferred")
