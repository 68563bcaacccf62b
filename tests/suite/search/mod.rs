//! The search on problems that are not benchmarks. Each optimum is known in closed form.

mod distant_rewards;
mod sizes;
