//! Learning from episodes alone.

use super::support::pga;

#[cfg(not(feature = "learn"))]
#[test]
fn a_build_without_the_feature_says_how_to_get_it() {
    let output = pga(&["learn", "problems/tiger.cpomdp"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--features learn"));
}

#[cfg(feature = "learn")]
mod with_the_feature {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::time::Duration;

    use approx::assert_abs_diff_eq;
    use pga_pomdp::format::{ModelOptions, PolicyFile, SavedPolicy, read_model};
    use pga_pomdp::learn::{
        Budget, CurvePoint, ExactReport, Observer, Options, Outcome, Setting, Simulator, Stage,
        learn, learn_model, learn_with,
    };
    use pga_pomdp::model::{Agent, Sense};
    use pga_pomdp::search::{Status, Stop};
    use pga_pomdp::team::{AgentRunner, TeamPolicy};
    use pga_pomdp::{Error, Result};

    use super::super::support::{json_of, shared_folder};
    use super::pga;

    /// In the first step a scout alone sees which of two doors is right, and in the second it may
    /// wave, which all see and which costs 1. In the third a walker earns 1 for the right door.
    struct Doors {
        setting: Setting,
        right: usize,
        step: usize,
        spoil: fn(&mut Outcome) -> Result<()>,
    }

    impl Doors {
        fn new(waves: f64) -> Self {
            let scout = Agent::new("scout", ["rest", "wave"], ["nothing", "left", "right"]);
            let walker = Agent::new("walker", ["left", "right"], 1);
            let name = "waves".to_owned();
            Self {
                setting: Setting {
                    common_observations: 2,
                    budgets: vec![Budget { name, limit: waves }],
                    ..Setting::new(vec![scout, walker], 3)
                },
                right: 0,
                step: 0,
                spoil: |_| Ok(()),
            }
        }

        /// The mean reward and cost of `policy`, played by separate agents.
        fn play(&mut self, policy: &TeamPolicy) -> [f64; 2] {
            const EPISODES: u64 = 20_000;
            let mut runners = [0, 1].map(|agent| AgentRunner::new(policy, agent, 7).unwrap());
            let mut totals = [0.0; 2];
            for seed in 0..EPISODES {
                self.reset(seed).unwrap();
                for _ in 0..3 {
                    let actions = runners.each_mut().map(|runner| runner.act().unwrap());
                    let mut outcome = Outcome {
                        private: vec![0; 2],
                        costs: vec![0.0],
                        ..Outcome::default()
                    };
                    self.step(&actions, &mut outcome).unwrap();
                    totals = [totals[0] + outcome.reward, totals[1] + outcome.costs[0]];
                    for (agent, runner) in runners.iter_mut().enumerate() {
                        let (common, private) = (outcome.common, outcome.private[agent]);
                        let seen = self.setting.observation(agent, common, private);
                        runner.observe(seen).unwrap();
                    }
                }
                runners.iter_mut().for_each(AgentRunner::restart);
            }
            totals.map(|total| total / EPISODES as f64)
        }
    }

    impl Simulator for Doors {
        fn setting(&self) -> Setting {
            self.setting.clone()
        }

        fn reset(&mut self, seed: u64) -> Result<()> {
            (self.right, self.step) = (seed as usize % 2, 0);
            Ok(())
        }

        fn step(&mut self, actions: &[usize], outcome: &mut Outcome) -> Result<()> {
            self.step += 1;
            match self.step {
                1 => outcome.private[0] = 1 + self.right,
                2 => (outcome.common, outcome.costs[0]) = (actions[0], actions[0] as f64),
                _ => (outcome.reward, outcome.done) = (f64::from(actions[1] == self.right), true),
            }
            (self.spoil)(outcome)
        }
    }

    fn episodes(count: usize) -> Options {
        Options {
            episodes: Some(count),
            ..Options::default()
        }
    }

    #[test]
    fn agents_learn_to_signal_from_a_simulator_with_no_model() {
        let mut doors = Doors::new(f64::INFINITY);
        let learned = learn(&mut doors, &episodes(150_000)).unwrap();
        assert_eq!(doors.play(&learned.policy)[0], 1.0);
        assert_eq!(learned.report.estimate.mean, 1.0);
        assert!((149_000..=150_000).contains(&learned.report.episodes));

        let saved = SavedPolicy::learned(&doors.setting, learned.policy).unwrap();
        assert_eq!(saved.actions(0).unwrap(), ["rest", "wave"]);
        let file = PolicyFile::parse(saved.to_json().unwrap()).unwrap();
        assert!(file.saved().unwrap().policy().team().is_ok());
    }

    /// Each wave gains 1 on a guess, so the optimum is 0.5 plus the budget.
    #[test]
    fn a_budget_is_kept_with_a_margin() {
        let mut doors = Doors::new(0.25);
        let learned = learn(&mut doors, &episodes(150_000)).unwrap();
        let [value, waves] = doors.play(&learned.policy);
        assert!(value > 0.71 && waves < 0.25, "{value} for {waves}");
        assert_eq!(learned.report.status, Status::Feasible);
        assert!(learned.report.costs[0].confidence > 0.95);
    }

    #[test]
    fn a_budget_that_cannot_be_kept_is_reported() {
        let report = learn(&mut Doors::new(-1.0), &episodes(5_000))
            .unwrap()
            .report;
        assert_eq!(
            (report.status, report.costs[0].confidence),
            (Status::NotFound, 0.0)
        );
    }

    #[test]
    fn a_seed_repeats_its_policy() {
        let policy = || {
            learn(&mut Doors::new(0.25), &episodes(5_000))
                .unwrap()
                .policy
        };
        assert_eq!(policy(), policy());
    }

    /// Each step costs 1 until the one agent quits, which costs 2 and ends the episode.
    struct Meter;

    impl Simulator for Meter {
        fn setting(&self) -> Setting {
            Setting {
                discount: 0.8,
                horizon: None,
                sense: Sense::Cost,
                ..Setting::new(vec![Agent::new("driver", ["stay", "quit"], 1)], 0)
            }
        }

        fn reset(&mut self, _: u64) -> Result<()> {
            Ok(())
        }

        fn step(&mut self, actions: &[usize], outcome: &mut Outcome) -> Result<()> {
            (outcome.reward, outcome.done) = (1.0 + actions[0] as f64, actions[0] == 1);
            Ok(())
        }
    }

    #[test]
    fn episodes_may_end_early_and_minimise() {
        let report = learn(&mut Meter, &episodes(5_000)).unwrap().report;
        assert_abs_diff_eq!(report.estimate.mean, 2.0, epsilon = 1e-9);
    }

    #[test]
    fn a_faulty_simulator_gives_a_clear_error() {
        let failure = |spoil| {
            let mut doors = Doors {
                spoil,
                ..Doors::new(1.0)
            };
            learn(&mut doors, &episodes(100)).unwrap_err().to_string()
        };
        let expect = |message: String, cause: &str| {
            let start = "the simulator failed in step 1 of episode 1: ";
            assert!(message.starts_with(&format!("{start}{cause}")), "{message}");
        };
        expect(failure(|_| Err(Error::invalid("no power"))), "no power");
        let unseen = |outcome: &mut Outcome| {
            outcome.private[1] = 4;
            Ok(())
        };
        expect(
            failure(unseen),
            "observation 4 of agent `walker` is out of range: there are 1",
        );
        let unheard = |outcome: &mut Outcome| {
            outcome.common = 2;
            Ok(())
        };
        expect(failure(unheard), "the common observation 2 is out of range");
        let undefined = |outcome: &mut Outcome| {
            outcome.costs[0] = f64::NAN;
            Ok(())
        };
        expect(failure(undefined), "the cost `waves` is NaN");
        let short = |outcome: &mut Outcome| {
            outcome.private.pop();
            Ok(())
        };
        expect(
            failure(short),
            "it gave 1 private observations for 2 agents",
        );
    }

    #[test]
    fn a_bad_setting_is_refused() {
        let refused = |edit: fn(&mut Setting), cause: &str| {
            let mut doors = Doors::new(1.0);
            edit(&mut doors.setting);
            let message = learn(&mut doors, &episodes(100)).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        };
        refused(|setting| setting.agents.clear(), "at least one agent");
        refused(|setting| setting.agents[0].actions = 0.into(), "action");
        refused(|setting| setting.horizon = None, "needs a horizon");
        refused(|setting| setting.horizon = Some(0), "horizon");
        refused(
            |setting| setting.horizon = Some(20_000),
            "the limit is 10000",
        );
        refused(|setting| setting.discount = f64::NAN, "discount");
        refused(
            |setting| setting.common_observations = usize::MAX,
            "the limit is 4096",
        );
    }

    /// Interrupts once the planner has had a trial.
    #[derive(Default)]
    struct Impatient(AtomicUsize);

    impl Observer for Impatient {
        fn progress(&self, point: &CurvePoint) {
            self.0
                .fetch_add(usize::from(point.stage == Stage::Planner), Relaxed);
        }

        fn interrupted(&self) -> bool {
            self.0.load(Relaxed) > 0
        }
    }

    #[test]
    fn an_interruption_keeps_the_best_policy() {
        let (mut doors, observer) = (Doors::new(f64::INFINITY), Impatient::default());
        let learned = learn_with(&mut doors, &episodes(100_000), &observer).unwrap();
        assert_eq!(
            (learned.report.stop, observer.0.into_inner()),
            (Stop::Interrupted, 1)
        );
        assert_eq!(doors.play(&learned.policy)[0], 1.0);
    }

    #[test]
    fn with_no_time_there_is_a_policy_and_no_confidence() {
        let options = Options {
            time_limit: Some(Duration::ZERO),
            ..Options::default()
        };
        let report = learn(&mut Doors::new(1.0), &options).unwrap().report;
        assert_eq!(
            (report.stop, report.status),
            (Stop::TimeLimit, Status::NotFound)
        );
    }

    #[test]
    fn the_command_saves_the_policy_whose_exact_value_it_reports() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["policy.json", "curve.svg"].map(|name| folder.path().join(name));
        let [policy, curve] = paths.each_ref().map(|path| path.to_str().unwrap());
        let model = "problems/channel.dpomdp";
        let run = [
            "learn",
            model,
            "--episodes",
            "40000",
            "-o",
            policy,
            "--curve",
            curve,
        ];
        let (learned, evaluated) = (json_of(&run), json_of(&["evaluate", model, policy]));
        let figure = |figure: &serde_json::Value| figure.as_f64().unwrap();
        let value = figure(&learned["value"]);
        assert_abs_diff_eq!(value, figure(&evaluated["value"]), epsilon = 1e-9);
        assert_abs_diff_eq!(value, figure(&learned["estimate"]["mean"]), epsilon = 0.1);
        assert!(value > 5.2, "{learned}");
        assert!(figure(&evaluated["costs"][0]["value"]) <= 7.0);
        assert!(figure(&learned["estimated_errors"]["delta_c"]) >= 0.0);
        assert!(std::fs::read_to_string(curve).unwrap().contains("energy"));
        let refused = pga(&["learn", model, "--episodes", "3"]).output().unwrap();
        assert_eq!(refused.status.code(), Some(1));
    }

    /// Without replay the networks' states do not yet count the roars, and the value is under half of this.
    #[test]
    fn one_agent_comes_near_the_planner_on_few_episodes() {
        let model = read_model("problems/tiger.cpomdp", &ModelOptions::default()).unwrap();
        let free = model.with_budget("listens", f64::INFINITY).unwrap();
        let model = free.with_horizon(20).unwrap();
        let learned = learn_model(&model, &episodes(20_000), &()).unwrap();
        let value = ExactReport::new(&model, &learned).unwrap().value;
        assert!(value > 0.75 * 11.88, "{value}");
    }

    /// The networks learn only to listen. The optimum is the published 5.1908.
    #[test]
    #[ignore = "needs PGA_SHARED"]
    fn the_planner_takes_dec_tiger_to_its_optimum() {
        let shared = shared_folder();
        let options = ModelOptions {
            horizon: Some(3),
            ..ModelOptions::default()
        };
        let model = read_model(shared.join("models/dpomdp/dectiger.dpomdp"), &options).unwrap();
        let learned = learn_model(&model, &Options::default(), &()).unwrap();
        let report = ExactReport::new(&model, &learned).unwrap();
        assert_abs_diff_eq!(report.value, 5.1908125, epsilon = 1e-6);
        assert!(report.value_before < report.value);
    }
}
