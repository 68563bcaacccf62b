//! The main loop of a solve: the searches and the bound take turns until the gap closes or nothing more is gained.
//!
//! It runs in epochs. In each, every worker does a fixed amount of counted work on its own random stream, so
//! the threads change how long an epoch takes and nothing else.

use super::blind::Blind;
use super::bounder::{Bounder, Finish};
use super::first::first_controller;
use super::portfolio::SearchPortfolio;
use super::sampler::Waypoint;
use super::simplify::simplify;
use super::stall::{SearchState, StallDetector};
use super::tuning::*;
use crate::Result;
use crate::controller::chain::PolicyGraph;
use crate::run::{Context, Stop};

/// Where a search begins.
pub(super) enum Beginning {
    Cold,
    /// From the solution of a related problem, which is to be searched from as long as from nothing.
    Continued(PolicyGraph),
    /// From the user's policy, which is taken to be nearly right until the search shows otherwise.
    Warm(PolicyGraph),
    /// The same for a controller of our own, however far it is from the bound.
    Trusted(PolicyGraph),
}

pub(super) fn search<'a>(context: &'a Context<'a>, beginning: Beginning) -> Result<Finish> {
    let is_ours = matches!(beginning, Beginning::Trusted(_));
    let (init, is_warm) = match beginning {
        Beginning::Cold => (None, false),
        Beginning::Continued(graph) => (Some(graph), false),
        Beginning::Warm(graph) | Beginning::Trusted(graph) => (Some(graph), true),
    };
    let blind = Blind::new(context.compiled);
    let first = first_controller(context, &blind, init)?;
    let mut bounder = Bounder::new(context);
    if is_warm || first.point.graph.nodes.len() > context.compiled.steps() {
        bounder.improve(&first, 0);
    }
    // A few nodes that are far from the bound have saved no work, and may be a trap.
    let is_trusted = is_ours
        || first.point.graph.width() > TRUSTED_NODES
        || bounder.prover.bound - first.exact.rank.objective
            < TRUSTED_GAP * context.scale(first.exact.rank.objective);
    let mut stall =
        StallDetector::new(context, (is_warm && is_trusted).then_some(first.exact.rank));
    let mut portfolio = SearchPortfolio::new(context, &blind, first);
    let stop = loop {
        let (search_work, bound) = (portfolio.work(), bounder.prover.bound);
        let state = SearchState {
            best: portfolio.rank(),
            bound,
            work: search_work + bounder.prover.work,
            rounds: portfolio.rounds(),
            finishing_work: portfolio.finishing_work(),
        };
        if bounder.is_closed(&portfolio.best) {
            break Stop::Gap;
        } else if let Some(stop) = context.stop(false) {
            break stop;
        } else if stall.is_spent(state) {
            break Stop::Converged;
        }
        let (best, quota) = (
            portfolio.best.clone(),
            (state.work / EPOCH_GROWTH).clamp(FIRST_EPOCH, LONGEST_EPOCH),
        );
        if let Some(guides) = portfolio.wanted_guides() {
            let (paths, _) = bounder.paths(&best, GUIDES, quota / GUIDE_WORK);
            let waypoint = |(place, belief)| Waypoint { place, belief };
            guides.extend(
                paths
                    .into_iter()
                    .map(|path| path.into_iter().map(waypoint).collect()),
            );
        }
        // The estimates of a search whose prices are moving may fall for a while, which is no stall.
        let has_spare_thread =
            context.options.time_limit.is_some() && rayon::current_num_threads() > 1;
        let bound_work = match bounder.grant(state.best, search_work, quota) {
            _ if state.rounds == 0 => 0,
            _ if portfolio.is_iterating()
                && has_spare_thread
                && context.options.target.is_none() =>
            {
                quota
            }
            work if portfolio.is_iterating() => work.min((BOUND_SHARE * quota as f64) as u64),
            work => work,
        };
        let tighten = || {
            if bound_work > 0 {
                bounder.improve(&best, bound_work);
            }
        };
        portfolio.advance(quota, bound, tighten)?;
    };
    let (work, best) = (portfolio.work(), portfolio.finish()?);
    let owed = match stop == Stop::Converged && best.exact.rank.is_feasible() {
        true if bounder.prover.bound.is_infinite() => work / LEAST_BOUND_WORK,
        true => (work / LEAST_BOUND_WORK).saturating_sub(bounder.prover.work),
        false => 0,
    };
    if (owed > 0 || bounder.prover.bound.is_infinite()) && !bounder.prover.infeasible {
        bounder.improve(&best, owed);
    }
    // A large start that has hardly changed was made plain when it was found. Nodes of tracked classes do not merge.
    let is_plain = stall.is_near_warm_start() && best.exact.controller.node_count() > MANY_NODES;
    let best = match is_plain || context.compiled.is_tracked() {
        true => best,
        false => simplify(context, best, work)?,
    };
    Ok(Finish::new(best.exact, stop, &bounder.prover))
}
