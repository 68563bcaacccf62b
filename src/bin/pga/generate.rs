//! `pga generate`

use std::path::PathBuf;
use std::process::ExitCode;

use pga_pomdp::Result;
use pga_pomdp::format::{check_writable, write_model};
use pga_pomdp::model::Model;
use pga_pomdp::model::generate::{Corridor, RandomModel, Robot, RockSample};

use crate::check::describe;
use crate::output::Output;

/// Write a problem from a family whose size is a parameter
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga generate rock-sample --size 7 --rocks 8 --half-distance 20 -o rocks.cpomdp
  pga generate corridor --length 40 --battery 10 -o corridor.cpomdp
  pga generate robot --size 30 --crashes 0.005 -o robot.cpomdp")]
pub struct Args {
    #[command(subcommand)]
    family: Family,
}

#[derive(clap::Subcommand)]
enum Family {
    /// A rover samples rocks of unknown worth, with a budget on checking them
    RockSample {
        /// The side of the grid
        #[arg(long, value_name = "N", default_value_t = RockSample::default().size)]
        size: usize,
        /// The number of rocks
        #[arg(long, value_name = "K", default_value_t = RockSample::default().rocks)]
        rocks: usize,
        /// The distance at which the sensor is right three times in four
        #[arg(long, value_name = "D", default_value_t = RockSample::default().half_distance)]
        half_distance: f64,
        /// The budget of the cost `checks`
        #[arg(long, value_name = "BUDGET", default_value_t = RockSample::default().checks)]
        checks: f64,
        /// Decides where the rocks lie
        #[arg(long, value_name = "N", default_value_t = RockSample::default().seed)]
        seed: u64,
        #[command(flatten)]
        target: Target,
    },
    /// Sparse random dynamics, rewards and costs; action 0 costs nothing
    Random {
        /// The number of states
        #[arg(long, value_name = "N", default_value_t = RandomModel::default().states)]
        states: usize,
        /// The number of actions
        #[arg(long, value_name = "N", default_value_t = RandomModel::default().actions)]
        actions: usize,
        /// The number of observations in each room
        #[arg(long, value_name = "N", default_value_t = RandomModel::default().observations)]
        observations: usize,
        /// The number of groups of states that the observations tell apart
        #[arg(long, value_name = "N", default_value_t = RandomModel::default().rooms)]
        rooms: usize,
        /// The most next states, and the most observations, of one row
        #[arg(long, value_name = "N", default_value_t = RandomModel::default().branching)]
        branching: usize,
        /// The number of costs
        #[arg(long, value_name = "N", default_value_t = RandomModel::default().costs)]
        costs: usize,
        /// The budget of each cost
        #[arg(long, value_name = "BUDGET", default_value_t = RandomModel::default().budget)]
        budget: f64,
        /// Decides every number
        #[arg(long, value_name = "N", default_value_t = RandomModel::default().seed)]
        seed: u64,
        #[command(flatten)]
        target: Target,
    },
    /// A robot with a battery crosses a corridor, with a budget on collisions
    Corridor {
        /// The number of cells
        #[arg(long, value_name = "N", default_value_t = Corridor::default().length)]
        length: usize,
        /// The capacity of the battery
        #[arg(long, value_name = "N", default_value_t = Corridor::default().battery)]
        battery: usize,
        /// The budget of the cost `collisions`
        #[arg(long, value_name = "BUDGET", default_value_t = Corridor::default().collisions)]
        collisions: f64,
        #[command(flatten)]
        target: Target,
    },
    /// A robot with slipping wheels and noisy range beams crosses a map, with a budget on crashes
    Robot {
        /// The side of the map, outer walls included
        #[arg(long, value_name = "N", default_value_t = Robot::default().size)]
        size: usize,
        /// The probability that a cell is blocked
        #[arg(long, value_name = "P", default_value_t = Robot::default().obstacles)]
        obstacles: f64,
        /// The budget of the cost `crashes`
        #[arg(long, value_name = "BUDGET", default_value_t = Robot::default().crashes)]
        crashes: f64,
        /// Decides which cells are blocked
        #[arg(long, value_name = "N", default_value_t = Robot::default().seed)]
        seed: u64,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
struct Target {
    /// The file to write; gzipped if its name ends in .gz
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    match args.family {
        Family::RockSample {
            size,
            rocks,
            half_distance,
            checks,
            seed,
            ref target,
        } => target.write(|| {
            RockSample {
                size,
                rocks,
                half_distance,
                checks,
                seed,
            }
            .build()
        }),
        Family::Random {
            states,
            actions,
            observations,
            rooms,
            branching,
            costs,
            budget,
            seed,
            ref target,
        } => target.write(|| {
            RandomModel {
                states,
                actions,
                observations,
                rooms,
                branching,
                costs,
                budget,
                seed,
            }
            .build()
        }),
        Family::Corridor {
            length,
            battery,
            collisions,
            ref target,
        } => target.write(|| {
            Corridor {
                length,
                battery,
                collisions,
            }
            .build()
        }),
        Family::Robot {
            size,
            obstacles,
            crashes,
            seed,
            ref target,
        } => target.write(|| {
            Robot {
                size,
                obstacles,
                crashes,
                seed,
            }
            .build()
        }),
    }
}

impl Target {
    fn write(&self, build: impl FnOnce() -> Result<Model>) -> Result<ExitCode> {
        check_writable(&self.file)?;
        let model = build()?;
        write_model(&model, &self.file)?;
        describe(&model, &self.output)
    }
}
