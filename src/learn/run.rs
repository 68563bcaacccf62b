//! The stages of a run, and how they share its episodes and its time.

use rand::Rng;
use rustc_hash::FxHashSet;

use super::automaton::LearnedCompression;
use super::distil::distil;
use super::episode::PlayedEpisode;
use super::errors::Audit;
use super::estimate::Counts;
use super::options::Options;
use super::planning::{PlanningRound, TriedPolicy, choose};
use super::quantise::quantise;
use super::report::{
    CompressionErrors, CostEstimate, Learned, LearningObserver, LearningReport, LearningStage,
};
use super::sampler::{Sampler, Share};
use super::simulator::{Budget, Simulator};
use super::statistics::Totals;
use super::task::LearningTask;
use super::training::train;
use crate::Result;
use crate::run::{Status, Stop};
use crate::team::TeamPolicy;

const fn share(episodes: f64, time: f64) -> Share {
    Share { episodes, time }
}

/// Each round explores, plans and has a trial, and one more trial comes before them all.
const ROUNDS: usize = 4;
const TRAINING: Share = share(0.1, 0.4);
const SURVEY: Share = share(0.15, 0.05);
const EXPLORING: Share = share(0.06, 0.02);
const PLANNING: Share = share(0.0, 0.06);
const TRIAL: Share = share(0.065, 0.02);
const AUDIT: Share = share(0.05, 0.03);
const CHECK: Share = share(0.135, 0.08);

/// The highest rate of exploration around a policy that is being improved.
const NEARBY: f64 = 0.5;
/// What the steps of one round count for in the next.
const FADING: f64 = 0.5;
/// The estimated model has at most so many situations and about so many transitions, and it has so
/// many steps for each situation and joint action.
const SITUATIONS: usize = 300;
const TRANSITIONS: usize = 4_000_000;
const STEPS_EACH: usize = 20;
/// A budget counts as kept at this confidence.
const CONFIDENCE: f64 = 0.95;

/// Learns a team's policy from a simulator's episodes alone.
pub fn learn(simulator: &mut dyn Simulator, options: &Options) -> Result<Learned> {
    learn_with(simulator, options, &())
}

/// Like [`learn`], and reporting to `observer`.
pub fn learn_with(
    simulator: &mut dyn Simulator,
    options: &Options,
    observer: &dyn LearningObserver,
) -> Result<Learned> {
    options.check()?;
    let task = LearningTask::new(simulator.setting())?;
    let mut sampler = Sampler::new(&task, simulator, options, observer);

    let trained = train(&mut sampler, TRAINING)?;
    let most = affordable_situations(&sampler, trained.rollouts.iter().map(|r| &r.episode));
    let compression = quantise(&task, &trained, most, &mut sampler.rng)?;
    let before = distil(&compression, &trained)?;
    drop(trained);

    let candidates = improve(&mut sampler, &compression, before.clone())?;
    let policy = choose(&task, &candidates)?;

    let mut audit = Audit::new(&compression);
    sampler.gather(&before, AUDIT, 1.0, |episode| audit.add(episode))?;
    let totals = trial(&mut sampler, &policy, CHECK, LearningStage::Chosen, |_| ())?;
    let first = &candidates[0].totals;
    Ok(Learned {
        report: report(&sampler, &compression, first, &totals, audit.errors()),
        curve: sampler.curve,
        policy,
        before,
    })
}

/// How many situations there will be steps enough to estimate, and the planner can take.
fn affordable_situations<'a>(
    sampler: &Sampler,
    episodes: impl Iterator<Item = &'a PlayedEpisode>,
) -> usize {
    let joint_observations = episodes
        .flat_map(|episode| &episode.steps)
        .map(|step| step.joint_observation);
    let joint_observations = FxHashSet::from_iter(joint_observations).len();
    let actions = sampler.task.actions.total;
    let by_steps = (sampler.steps as f64 / TRAINING.episodes / 2.0) as usize / STEPS_EACH;
    (by_steps.min(TRANSITIONS / joint_observations.pow(2)) / actions).min(SITUATIONS)
}

/// The planner's stage. Returns every policy that had a trial, beginning with `first`.
fn improve(
    sampler: &mut Sampler,
    compression: &LearnedCompression,
    first: TeamPolicy,
) -> Result<Vec<TriedPolicy>> {
    let mut counts = Counts::new(compression);
    let totals = trial(sampler, &first, TRIAL, LearningStage::Automata, |e| {
        counts.add(e)
    })?;
    sampler.gather(&first, SURVEY, 1.0, |episode| counts.add(episode))?;
    let mut candidates = vec![TriedPolicy {
        policy: first,
        totals,
    }];
    for round in 0..ROUNDS {
        let last = &candidates[round];
        sampler.gather(&last.policy, EXPLORING, NEARBY, |episode| {
            counts.add(episode)
        })?;
        // Even a run that was interrupted early plans once, briefly, since that mends its budgets.
        if round > 0 && sampler.is_interrupted() {
            break;
        }
        let phase = sampler.phase(PLANNING);
        let planner = PlanningRound {
            task: sampler.task,
            observer: if phase.late { &() } else { sampler.observer },
            time_limit: phase.time_left(),
            seed: sampler.rng.next_u64(),
        };
        let policy = planner.improve(counts.model()?, last)?;
        sampler.is_in_time(&phase);
        counts.fade(FADING);
        let totals = trial(sampler, &policy, TRIAL, LearningStage::Planner, |e| {
            counts.add(e)
        })?;
        candidates.push(TriedPolicy { policy, totals });
    }
    Ok(candidates)
}

/// Measures `policy` on new episodes, which `take` is also shown.
fn trial(
    sampler: &mut Sampler,
    policy: &TeamPolicy,
    share: Share,
    stage: LearningStage,
    mut take: impl FnMut(&PlayedEpisode),
) -> Result<Totals> {
    let task = sampler.task;
    let mut totals = Totals::new(task);
    sampler.gather(policy, share, 0.0, |episode| {
        totals.add(task, episode);
        take(episode);
    })?;
    sampler.announce(stage, &totals);
    Ok(totals)
}

fn report(
    sampler: &Sampler,
    compression: &LearnedCompression,
    before: &Totals,
    after: &Totals,
    estimated_errors: CompressionErrors,
) -> LearningReport {
    let task = sampler.task;
    let cost = |(cost, budget): (usize, &Budget)| CostEstimate {
        name: budget.name.clone(),
        value: None,
        estimate: after.costs()[cost].estimate(),
        budget: budget.limit,
        confidence: after.confidence(task, cost),
    };
    let costs: Vec<_> = task.setting.budgets.iter().enumerate().map(cost).collect();
    let kept = costs.iter().all(|cost| cost.confidence >= CONFIDENCE);
    LearningReport {
        status: Status::of(kept, false),
        stop: sampler.cut.unwrap_or(Stop::Converged),
        estimate: after.value(task),
        estimate_before: before.value(task),
        costs,
        estimated_errors,
        common_states: compression.situations.sizes[0],
        private_states: compression.situations.sizes[1..].to_vec(),
        episodes: sampler.episodes,
        steps: sampler.steps,
        seconds: sampler.started.elapsed().as_secs_f64(),
    }
}
