"""The course of training: mine negatives, boost a stage, and again."""

import time
from collections.abc import Callable

import numpy as np

from stumpwise.vision.stages import Stage, Window
from stumpwise.vision.training.mining import Mined, Miner
from stumpwise.vision.training.pool import Pool
from stumpwise.vision.training.positives import Positives
from stumpwise.vision.training.report import StageReport, TrainingReport
from stumpwise.vision.training.samples import Samples, passing
from stumpwise.vision.training.settings import Settings
from stumpwise.vision.training.stage import boost_stage, negatives_wanted

_HITS_FOR_A_RATE = 100
_LEAST_NEGATIVES = 0.05  # Of those asked for. A stage of fewer would learn them by heart.


class Course:
    """A stage depends only on the stages before it, so a resumed run ends as an unbroken one."""

    def __init__(
        self,
        window: Window,
        positives: Positives,
        miner: Miner,
        settings: Settings,
        stages: list[Stage],
    ) -> None:
        self.window, self.positives, self.miner = window, positives, miner
        self.settings, self.stages = settings, stages
        self.report = TrainingReport(n_flat=positives.n_flat, n_held_out=len(positives.held_out))

    def run(
        self,
        n_stages: int,
        target: float,
        on_stage: Callable[[], None],
        tell: Callable[[str], None],
    ) -> TrainingReport:
        """Add to `stages`. `on_stage` is called as soon as each is there."""
        settings, report, stages = self.settings, self.report, self.stages
        patches = self.positives.patches[passing(self.window, stages, self.positives.patches)]
        if not len(patches):
            raise ValueError("The cascade to start from accepts none of these positives.")
        mined, pool = self._measure(n_stages), None
        while not (reason := self._reason_to_end(mined, n_stages, target)):
            started = time.perf_counter()
            random = np.random.default_rng([settings.random_state, len(stages)])
            pool = (
                pool
                if pool and pool.is_whole
                else Pool(self.window, settings.haar_set, random.spawn(1)[0])
            )
            samples = Samples.of(self.window, np.concatenate([mined.patches, patches]))
            boosted = boost_stage(
                samples, len(mined.patches), pool, settings, random, self.miner.n_threads
            )
            del samples
            if boosted is None:
                reason = (
                    f"Ended after {len(stages)} stages: no feature tells the negatives that are "
                    "left from the positives. Check that the backgrounds hold none of the objects."
                )
                break
            stages.append(boosted.stage)
            on_stage()
            patches = patches[boosted.passes]
            mined, seconds = self._measure(n_stages), time.perf_counter() - started
            rates = float(boosted.passes.mean()), boosted.false_alarm, report.recall, mined.rate
            report.stages.append(
                StageReport(len(stages), len(boosted.stage.roots), *rates, seconds)
            )
            tell(report.latest_line(n_stages))
        report.stop_reason = reason
        return report

    def _measure(self, n_stages: int) -> Mined:
        """Find how the stages so far do, and with that the next one's negatives."""
        settings, held_out = self.settings, self.positives.held_out
        n_wanted = negatives_wanted(settings) if len(self.stages) < n_stages else _HITS_FOR_A_RATE
        mined = self.miner.mine(self.stages, n_wanted, [settings.random_state, len(self.stages)])
        self.report.false_alarm = mined.rate
        if len(held_out):
            self.report.recall = float(passing(self.window, self.stages, held_out).mean())
        return mined

    def _reason_to_end(self, mined: Mined, n_stages: int, target: float) -> str | None:
        ended = f"Ended after {len(self.stages)} stage{'s' * (len(self.stages) != 1)}"
        counts = f"{mined.n_hits:,} of {mined.n_windows:,} background windows passed"
        if len(self.stages) >= n_stages:
            return f"{ended}: all that were asked for are trained."
        if self.stages and mined.rate_bound <= target:
            return f"{ended}: the false-alarm target is met, since {counts}."
        if len(mined.patches) < _LEAST_NEGATIVES * self.settings.n_negatives:
            return f"{ended}: the backgrounds are used up, since only {counts}."
        return None
