//! Shares the work between the policy and the bound, by which of them is closing the gap faster.

/// The least and the most work of the bound, for each unit of the search's. The least keeps the bound's rate known,
/// and its paths useful. The most leaves a stalled search a fifth of the time, since it may yet find a way on.
const LEAST_RATIO: f64 = 0.1;
const MOST_RATIO: f64 = 4.0;
/// The most while the policy still improves: users want a better policy more than a tighter bound.
const MOST_RATIO_WHILE_IMPROVING: f64 = 1.0;
/// The policy still improves if the later half of the search has closed this share of the gap.
const NOTABLE_SHARE_OF_GAP: f64 = 0.01;
/// With a target the bound only supplies paths: this much while the policy improves, and once it has stalled.
const TARGET_RATIOS: [f64; 2] = [0.03, 0.25];
/// While no policy is feasible, the bound tries to prove that none is, and its paths lead to low costs. It gets the first
/// ratio while the later half of the search has at least halved the violation, since that search is likely to succeed.
const INFEASIBLE_RATIOS: [f64; 2] = [0.03, 0.3];

/// How far one side has come after each amount of its own work.
#[derive(Debug, Default)]
struct GainCurve(Vec<(u64, f64)>);

impl GainCurve {
    fn record(&mut self, work: u64, level: f64) {
        if level.is_finite() && self.0.last().is_none_or(|last| level > last.1) {
            self.0.push((work, level));
        }
    }

    /// The gain during the later half of so much `work`. Infinite if it only began then.
    fn late_gain(&self, work: u64) -> f64 {
        let earlier = self.0.partition_point(|entry| entry.0 <= work / 2);
        match (earlier.checked_sub(1), self.0.last()) {
            (Some(then), Some(now)) => now.1 - self.0[then].1,
            _ => f64::INFINITY,
        }
    }
}

/// One side of the gap: its counted work so far, and its objective or bound.
#[derive(Clone, Copy, Debug)]
pub(super) struct GapSide {
    pub work: u64,
    pub level: f64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Circumstances {
    /// How far the best policy is from keeping its limits.
    pub violation: f64,
    pub has_target: bool,
    /// With a time limit and several threads, one of them would often idle if the bound did less than the search.
    pub has_own_thread: bool,
}

#[derive(Debug, Default)]
pub(super) struct BoundShare {
    policy: GainCurve,
    bound: GainCurve,
    feasibility: GainCurve,
    /// All the work that the bound has been granted.
    granted: f64,
}

impl BoundShare {
    /// The bound's work beside the search's `next` work. The policy's level is −∞ while none is feasible.
    pub fn grant(
        &mut self,
        policy: GapSide,
        bound: GapSide,
        next: u64,
        circumstances: Circumstances,
    ) -> u64 {
        self.policy.record(policy.work, policy.level);
        self.bound.record(bound.work, -bound.level);
        let gains = [
            self.policy.late_gain(policy.work),
            self.bound.late_gain(bound.work),
        ];
        let is_improving = gains[0] >= NOTABLE_SHARE_OF_GAP * (bound.level - policy.level);
        let ratio = if !policy.level.is_finite() {
            let violation = circumstances.violation;
            self.feasibility.record(policy.work, -violation);
            INFEASIBLE_RATIOS[usize::from(self.feasibility.late_gain(policy.work) < violation)]
        } else if circumstances.has_target {
            TARGET_RATIOS[usize::from(!is_improving)]
        } else {
            // Each side gains about as much again from each doubling of its work, so the rates are equal when the
            // work is in the ratio of those gains.
            let wanted = gains[1] / gains[0];
            let most = match is_improving {
                true => MOST_RATIO_WHILE_IMPROVING,
                false => MOST_RATIO,
            };
            let least = match circumstances.has_own_thread {
                true => MOST_RATIO_WHILE_IMPROVING,
                false => LEAST_RATIO,
            };
            if wanted.is_nan() {
                least
            } else {
                wanted.clamp(least, most)
            }
        };
        self.granted += ratio * next as f64;
        (self.granted as u64).saturating_sub(bound.work)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The work that the bound gets for 1,000 of the search's, once both have followed these curves for a while.
    fn last_grant(policy: fn(f64) -> f64, bound: fn(f64) -> f64, has_target: bool) -> u64 {
        let (mut share, mut work, mut granted) = (BoundShare::default(), 0, 0);
        let circumstances = Circumstances {
            violation: 0.0,
            has_target,
            has_own_thread: false,
        };
        let side = |work: u64, curve: fn(f64) -> f64| GapSide {
            work,
            level: curve(1.0 + work as f64),
        };
        for epoch in 1..100 {
            granted = share.grant(
                side(1000 * epoch, policy),
                side(work, bound),
                1000,
                circumstances,
            );
            work += granted;
        }
        granted
    }

    #[test]
    fn the_side_that_gains_gets_the_work() {
        assert_eq!(last_grant(f64::ln, |_| 20.0, false), 100);
        assert_eq!(last_grant(|_| 0.0, |work| 20.0 - work.ln(), false), 4000);
        assert_eq!(
            last_grant(f64::ln, |work| 90.0 - 3.0 * work.ln(), false),
            1000
        );
        assert_eq!(last_grant(|_| 0.0, |work| 20.0 - work.ln(), true), 250);
    }
}
