//! All integration tests, in one binary so that they link once.

mod suite {
    mod bad_input;
    mod brute_force;
    mod cassandra;
    mod command;
    mod evaluation;
    mod export;
    mod files;
    mod learn;
    mod limits;
    mod long_runs;
    mod model;
    mod numerics;
    mod optimum;
    mod policy_file;
    mod pomdpx;
    mod random_team;
    mod reading;
    mod risk;
    mod round_trip;
    mod support;
    mod sweep;
    mod targets;
    mod team_agents;
    mod team_program;
    mod teams;
}
