//! All integration tests, in one binary so that they link once.

mod suite {
    mod bad_input;
    mod bounds;
    mod brute_force;
    mod cassandra;
    mod command;
    mod compressions;
    mod evaluation;
    mod export;
    mod files;
    mod fleet;
    mod formats;
    mod front_door;
    mod learn;
    mod limits;
    mod long_runs;
    mod model;
    mod numerics;
    mod objectives;
    mod optimum;
    mod policy_file;
    mod pomdpx;
    mod random;
    mod random_team;
    mod reading;
    mod risk;
    mod round_trip;
    mod search;
    mod support;
    mod sweep;
    mod targets;
    mod team_agents;
    mod team_program;
    mod teams;
}
