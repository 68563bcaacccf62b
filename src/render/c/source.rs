//! The text of the C file. Here `$` stands for the user's prefix until the very end.

use std::fmt::Write;

use super::program::{AgentTables, Lotteries};
use super::tables::{array, list_function, table_function};
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::model::{Model, Names};
use crate::render::words::{printable, shortened};
use crate::task::Policy;
use crate::{Error, Result};

/// The table is packed from a few full copies, of four bytes a cell.
const CELLS: Limit = Limit {
    what: "actions of nodes times observations, for a C file",
    most: 100_000_000,
};
const DEFAULT_PREFIX: &str = "controller";
/// The most letters of a name in a comment.
const MOST_LETTERS: usize = 200;
/// What C already gives a meaning, besides the names of `stdint.h`.
const RESERVED: &str = "auto bool break case char const continue default do double else enum extern false float for goto if \
    inline int long main register restrict return short signed sizeof static struct switch true typedef union unsigned void \
    volatile while";

/// The file for a controller, or for one `agent` of a team. Its names begin with `prefix`.
pub fn c_source(
    model: &Model,
    policy: &Policy,
    prefix: Option<&str>,
    agent: Option<usize>,
) -> Result<String> {
    let prefix = prefix.unwrap_or(DEFAULT_PREFIX);
    check_prefix(prefix)?;
    let (tables, [actions, observations]) = match (policy, agent) {
        (Policy::Single(controller), None | Some(0)) => {
            CELLS.check_product([
                controller.sparse_nodes().iter().map(Vec::len).sum(),
                controller.observations(),
            ])?;
            let actions = (0..model.actions())
                .map(|action| model.action_name(action))
                .collect();
            let observations = (0..model.observations())
                .map(|seen| model.observation_name(seen))
                .collect();
            (
                AgentTables::of_controller(controller),
                [actions, observations],
            )
        }
        (Policy::Single(_), Some(_)) => {
            return Err(Error::invalid(
                "--agent is for a team, and the policy is one agent's",
            ));
        }
        (Policy::Team(team), agent) => {
            let last = team.agents().len() - 1;
            let agent = agent.filter(|&agent| agent <= last).ok_or_else(|| {
                Error::Invalid(format!(
                    "a C file holds the part of one agent of a team: give --agent, from 0 to {last}"
                ))
            })?;
            let own = &model.agents()[agent];
            (
                AgentTables::of_agent(team, agent),
                [own.actions.clone(), own.observations.clone()],
            )
        }
    };
    let firsts = model
        .first_observations()
        .iter()
        .filter(|_| tables.common.is_none());
    let file = CFile {
        firsts: firsts.map(|first| &first.name).collect(),
        horizon: policy.horizon().or(model.horizon()),
        agent: agent.unwrap_or(0),
        tables,
        actions,
        observations,
    };
    let parts = [
        file.comment(),
        file.declarations(),
        "#ifndef $_DECLARATIONS_ONLY\n".to_owned(),
        file.lookups(),
        file.functions(),
        "#endif\n".to_owned(),
    ];
    Ok(parts.join("\n").replace('$', prefix))
}

fn check_prefix(prefix: &str) -> Result<()> {
    let is_identifier = prefix.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && prefix
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    ensure!(
        is_identifier,
        "--name must be a letter followed by letters, digits and underscores, not `{}`",
        printable(prefix)
    );
    let is_integer_type =
        prefix.trim_start_matches('u').starts_with("int") && prefix.ends_with("_t");
    ensure!(
        !is_integer_type && RESERVED.split(' ').all(|word| word != prefix),
        "--name cannot be `{prefix}`, which has a meaning in C"
    );
    Ok(())
}

struct CFile {
    tables: AgentTables,
    actions: Names,
    observations: Names,
    /// Empty unless something is seen before the first action.
    firsts: Names,
    horizon: Option<usize>,
    agent: usize,
}

impl CFile {
    fn comment(&self) -> String {
        let mut lines = vec![
            "A finite-state controller, written by pga-pomdp. It needs no allocation and no library.".to_owned(),
            String::new(),
            "Reset it at the start of each episode, with a new seed. Then call $_act and".to_owned(),
            "$_observe in turn. After an observation that is out of range, $_act gives -1.".to_owned(),
        ];
        lines.extend(
            self.horizon
                .map(|steps| format!("So it does once its {steps} steps are over.")),
        );
        if self.tables.common.is_some() {
            lines.push(format!("This is the part of agent {}. All agents of the team must reset with the same seed.", self.agent));
        }
        lines.push(
            "To use this file as its own header, define $_DECLARATIONS_ONLY before including it."
                .to_owned(),
        );
        for (title, names) in [
            ("Actions", &self.actions),
            ("Observations", &self.observations),
            ("First observations", &self.firsts),
        ] {
            if names.is_empty() {
                continue;
            } else if *names == Names::from(names.len()) {
                lines.extend([String::new(), format!("{title}: 0 to {}", names.len() - 1)]);
                continue;
            }
            lines.extend([String::new(), format!("{title}:")]);
            lines.extend(
                names
                    .iter()
                    .enumerate()
                    .map(|(index, name)| format!("{index:>4}  {}", in_comment(&name))),
            );
        }
        let body: String = lines
            .iter()
            .map(|line| format!(" * {line}").trim_end().to_owned() + "\n")
            .collect();
        format!("/*\n{body} */\n")
    }

    fn reset_signature(&self) -> &'static str {
        match self.firsts.is_empty() {
            true => "void $_reset($ *c, uint64_t seed)",
            false => "void $_reset_seeing($ *c, uint64_t seed, int first_observation)",
        }
    }

    fn is_random(&self) -> bool {
        !self.tables.lotteries.limits.is_empty()
    }

    fn declarations(&self) -> String {
        let in_team = self.tables.common.is_some();
        let fields = [
            (
                self.is_random(),
                "uint64_t own; /* the state of its random numbers */",
            ),
            (
                self.is_random() && in_team,
                "uint64_t shared; /* and of those that all agents draw alike */",
            ),
            (
                true,
                "uint32_t choice; /* a node and the action drawn there; UINT32_MAX once it has stopped */",
            ),
            (
                in_team,
                "uint32_t common; /* the state that all agents keep in step */",
            ),
            (self.horizon.is_some(), "uint32_t steps;"),
        ];
        format!(
            "#include <stdint.h>\n\n#ifndef $_DECLARED\n#define $_DECLARED\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n\
             typedef struct {{\n{}}} $;\n\n{};\nint $_act($ *c);\nvoid $_observe($ *c, int observation);\n\n\
             #ifdef __cplusplus\n}}\n#endif\n#endif\n",
            statements(fields),
            self.reset_signature()
        )
    }

    fn lookups(&self) -> String {
        let tables = &self.tables;
        let mut functions = vec![
            list_function("$_start", tables.starts.clone()),
            list_function("$_choice", tables.choices.clone()),
            list_function("$_action", tables.actions.clone()),
            table_function("$_next", &tables.next),
        ];
        if let Some(common) = &tables.common {
            functions.extend([
                list_function("$_start_common", common.start_commons.clone()),
                list_function("$_start_private", common.start_privates.clone()),
                list_function("$_first_node", common.first_nodes.clone()),
                table_function("$_next_common", &common.next),
            ]);
        }
        functions.extend(self.is_random().then(|| draw_function(&tables.lotteries)));
        functions.join("\n")
    }

    /// An expression for the outcome of `code`, drawn from the random numbers of this `stream`.
    fn drawn(&self, stream: &str, code: &str) -> String {
        match self.is_random() {
            true => format!("$_draw(&c->{stream}, {code})"),
            false => code.to_owned(),
        }
    }

    fn functions(&self) -> String {
        let (in_team, is_random, sees_first) = (
            self.tables.common.is_some(),
            self.is_random(),
            !self.firsts.is_empty(),
        );
        let enter = self.drawn(
            "own",
            if in_team {
                "$_choice($_first_node(c->common) + node)"
            } else {
                "$_choice(node)"
            },
        );
        let enter = format!("c->choice = {enter};");
        let stop_if = |condition: String| {
            format!("if ({condition}) {{\n        c->choice = UINT32_MAX;\n        return;\n    }}")
        };
        let first = if self.tables.starts.len() > 1 {
            "$_start((uint32_t)first_observation)"
        } else {
            "$_start(0)"
        };
        // Any odd multiple gives each agent a stream of its own.
        let offset = 0xd134_2543_de82_ef95_u64.wrapping_mul(self.agent as u64 + 1);
        let reset = statements([
            (true, "uint32_t node;"),
            (!is_random, "(void)seed;"),
            (is_random && !in_team, "c->own = seed;"),
            (
                is_random && in_team,
                &format!("c->own = seed + UINT64_C({offset:#x});"),
            ),
            (is_random && in_team, "c->shared = seed;"),
            (self.horizon.is_some(), "c->steps = 0;"),
            (
                sees_first,
                &stop_if(format!(
                    "(uint32_t)first_observation >= {}u",
                    self.firsts.len()
                )),
            ),
            (
                true,
                &format!(
                    "node = {};",
                    self.drawn(if in_team { "shared" } else { "own" }, first)
                ),
            ),
            (in_team, "c->common = $_start_common(node);"),
            (in_team, "node = $_start_private(node);"),
            (true, &enter),
        ]);
        let late = self
            .horizon
            .map_or(String::new(), |steps| format!(" || ++c->steps >= {steps}u"));
        let observe = statements([
            (true, "const uint32_t seen = (uint32_t)observation;"),
            (true, "uint32_t node;"),
            (
                true,
                &stop_if(format!(
                    "c->choice == UINT32_MAX || seen >= {}u{late}",
                    self.observations.len()
                )),
            ),
            (
                true,
                &format!("node = {};", self.drawn("own", "$_next(c->choice, seen)")),
            ),
            (
                in_team,
                &format!(
                    "c->common = {};",
                    self.drawn("shared", "$_next_common(c->common, seen)")
                ),
            ),
            (true, &enter),
        ]);
        format!(
            "{} {{\n{reset}}}\n\nint $_act($ *c) {{\n    return c->choice == UINT32_MAX ? -1 : (int)$_action(c->choice);\n}}\n\n\
             void $_observe($ *c, int observation) {{\n{observe}}}\n",
            self.reset_signature()
        )
    }
}

/// The lines that apply, indented.
fn statements<const N: usize>(lines: [(bool, &str); N]) -> String {
    lines
        .iter()
        .filter(|line| line.0)
        .map(|line| format!("    {}\n", line.1))
        .collect()
}

/// The generator is SplitMix64 (Steele, Lea and Flood, 2014), which takes any seed.
fn draw_function(lotteries: &Lotteries) -> String {
    let first = lotteries.first;
    format!(
        "/* A code below {first} is an outcome. Any other says where a lottery begins in these lists. */
static uint32_t $_draw(uint64_t *stream, uint32_t code) {{
{}{}    uint64_t bits;
    if (code < {first}u) return code;
    bits = *stream += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    code -= {first}u;
    while ((uint32_t)(bits >> 32) > limits[code]) ++code;
    return outcomes[code];
}}
",
        array("limits", &lotteries.limits),
        array("outcomes", &lotteries.outcomes)
    )
}

/// A name without anything that could end or nest a comment, join lines, form a trigraph or reorder text.
fn in_comment(name: &str) -> String {
    let mut text = String::new();
    for letter in shortened(name, MOST_LETTERS).chars() {
        match letter.is_alphanumeric() || " !\"#%&'()+,-./:;<=>@[]^_`{|}~…".contains(letter) {
            true => text.push(letter),
            false => _ = write!(text, "<U+{:04X}>", u32::from(letter)),
        }
    }
    text
}
