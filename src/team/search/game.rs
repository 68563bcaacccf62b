//! One-shot team games: each agent knows only its own type, and all share one payoff.

use rand::rngs::ChaCha8Rng;

use crate::numeric::numbering::Shape;
use crate::numeric::random::draw_position;
use crate::team::occupancy::{TeamOccupancy, first_best};
use crate::team::prescription::prescribed;
use crate::team::tuning::GAME_RESPONSE_ROUNDS;

/// `[agent][type]`: what each agent chooses.
pub(super) type Strategy = Vec<Vec<usize>>;

/// What each joint choice earns in each row of a game, weighted by the row's probability.
pub(super) trait Payoffs {
    fn at(&self, row: usize, joint: usize) -> f64;

    /// A joint choice that suits the row, and at least the most that any earns there.
    /// Payoffs within `tie` count as equal.
    fn ideal(&self, row: usize, tie: f64) -> (usize, f64);
}

/// Payoffs that are written out.
pub(super) struct Listed<'a> {
    /// `[row][joint choice]`
    pub table: &'a [f64],
    pub width: usize,
}

impl Payoffs for Listed<'_> {
    #[inline]
    fn at(&self, row: usize, joint: usize) -> f64 {
        self.table[row * self.width + joint]
    }

    fn ideal(&self, row: usize, tie: f64) -> (usize, f64) {
        first_best(&self.table[row * self.width..][..self.width], tie)
    }
}

/// A game whose tuples of types are the rows of an occupancy.
pub(super) struct Game<'a, P> {
    pub rows: &'a TeamOccupancy,
    pub choices: &'a Shape,
    pub payoffs: P,
    /// Payoffs closer than this, times their probability, count as equal.
    pub tie: f64,
}

/// A strategy, and the joint choice that it makes in each row.
#[derive(Default)]
struct Play {
    strategy: Strategy,
    joints: Vec<usize>,
}

impl<P: Payoffs> Game<'_, P> {
    /// Improves `strategy` to a local optimum and returns its payoff. Each of the `kicks` then gives
    /// one row the joint choice that suits it best, and is kept if more comes of it.
    pub fn solve(&self, strategy: &mut Strategy, kicks: usize, rng: &mut ChaCha8Rng) -> f64 {
        let (mut held, mut trial, mut sums) = (Play::default(), Play::default(), Vec::new());
        held.strategy = std::mem::take(strategy);
        let mut best = self.settle(&mut held, &mut sums);
        let masses = self.rows.masses().iter().enumerate();
        let ideals: Vec<(usize, f64)> = masses
            .map(|(row, mass)| self.payoffs.ideal(row, self.tie * mass))
            .collect();
        let tie = self.tie * self.rows.mass();
        let upper_bound: f64 = ideals.iter().map(|ideal| ideal.1).sum();
        for kick in 0..kicks {
            if best >= upper_bound - tie {
                break;
            }
            trial.strategy.clone_from(&held.strategy);
            let regret =
                |row: usize| (ideals[row].1 - self.payoffs.at(row, held.joints[row])).max(0.0);
            sums.clear();
            sums.extend((0..ideals.len()).map(regret));
            // Every other kick moves several rows, which reaches optima that differ throughout.
            let moved = if kick % 2 == 0 {
                ideals.len().min(16)
            } else {
                1
            };
            for _ in 0..moved {
                let row = draw_position(sums.iter().copied(), rng);
                for (agent, &label) in self.rows.row(row).labels.iter().enumerate() {
                    trial.strategy[agent][label] = self.choices.part(ideals[row].0, agent);
                }
            }
            let value = self.settle(&mut trial, &mut sums);
            if value > best + tie {
                best = value;
                std::mem::swap(&mut held, &mut trial);
            }
        }
        *strategy = held.strategy;
        best
    }

    /// Lets the agents respond in turn until none gains.
    fn settle(&self, play: &mut Play, sums: &mut Vec<f64>) -> f64 {
        let choices = |labels: &[usize]| prescribed(self.choices, &play.strategy, labels);
        play.joints.clear();
        play.joints.extend(self.rows.labels().map(choices));
        let agents = play.strategy.len();
        let (mut value, mut content) = (f64::NEG_INFINITY, 0);
        for agent in (0..agents).cycle().take(GAME_RESPONSE_ROUNDS * agents) {
            let gained = self.respond(agent, play, sums);
            content = if gained > value + self.tie * 1e-3 {
                1
            } else {
                content + 1
            };
            value = gained;
            if content == agents {
                break;
            }
        }
        value
    }

    fn respond(&self, agent: usize, play: &mut Play, sums: &mut Vec<f64>) -> f64 {
        let (count, stride) = (self.choices.sizes[agent], self.choices.strides[agent]);
        let (own, types) = (
            &mut play.strategy[agent],
            self.rows.labels().map(|labels| labels[agent]),
        );
        // Each type has its sums and then its probability.
        sums.clear();
        sums.resize(own.len() * (count + 1), 0.0);
        for (row, (label, others)) in types.clone().zip(&mut play.joints).enumerate() {
            *others -= own[label] * stride;
            let sums = &mut sums[label * (count + 1)..][..=count];
            (0..count)
                .for_each(|choice| sums[choice] += self.payoffs.at(row, *others + choice * stride));
            sums[count] += self.rows.masses()[row];
        }
        let mut total = 0.0;
        for (choice, sums) in own.iter_mut().zip(sums.chunks(count + 1)) {
            let (best, value) = first_best(&sums[..count], self.tie * sums[count]);
            (*choice, total) = (best, total + value);
        }
        (types.zip(&mut play.joints)).for_each(|(label, joint)| *joint += own[label] * stride);
        total
    }
}
