//! Names of states, actions and observations.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::Result;
use crate::error::ensure;

/// The names of a set of states, actions or observations. Cheap to clone.
///
/// Make one from a count, which stores nothing and names each member by its index, or from a list.
///
/// ```
/// use pga_pomdp::model::Names;
/// assert_eq!(Names::from(["left", "right"]).index("right"), Some(1));
/// assert_eq!(Names::from(1_000_000).name(7), "7");
/// ```
#[derive(Clone, Debug)]
pub struct Names {
    count: usize,
    list: Option<Arc<List>>,
}

#[derive(Debug)]
struct List {
    names: Vec<Arc<str>>,
    indices: OnceLock<FxHashMap<Arc<str>, usize>>,
}

impl List {
    fn indices(&self) -> &FxHashMap<Arc<str>, usize> {
        (self.indices).get_or_init(|| self.names.iter().cloned().zip(0..).collect())
    }
}

impl Names {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether the names were listed rather than counted.
    pub fn is_listed(&self) -> bool {
        self.list.is_some()
    }

    /// The name at `index`, which must be below [`len`](Self::len).
    pub fn name(&self, index: usize) -> Cow<'_, str> {
        match &self.list {
            Some(list) => Cow::Borrowed(&list.names[index]),
            None => Cow::Owned(index.to_string()),
        }
    }

    /// The index of the member with exactly this name.
    pub fn index(&self, name: &str) -> Option<usize> {
        match &self.list {
            Some(list) => list.indices().get(name).copied(),
            None => name.parse().ok().filter(|&index| index < self.count),
        }
    }

    /// Every name, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
        (0..self.count).map(|index| self.name(index))
    }

    /// Every name, in order, as owned strings.
    pub fn to_vec(&self) -> Vec<String> {
        self.iter().map(Cow::into_owned).collect()
    }

    /// Requires at least one member, and no empty or repeated name.
    pub(crate) fn validate(&self, kind: &str) -> Result<()> {
        ensure!(self.count > 0, "a model needs at least one {kind}");
        let Some(list) = &self.list else {
            return Ok(());
        };
        let indices = list.indices();
        ensure!(!indices.contains_key(""), "the name of one {kind} is empty");
        if indices.len() < self.count {
            for (index, name) in list.names.iter().enumerate() {
                ensure!(
                    indices[name] == index,
                    "the {kind} `{name}` is listed twice"
                );
            }
        }
        Ok(())
    }
}

impl PartialEq for Names {
    fn eq(&self, other: &Self) -> bool {
        let both_counted = !self.is_listed() && !other.is_listed();
        self.count == other.count && (both_counted || self.iter().eq(other.iter()))
    }
}

impl From<usize> for Names {
    fn from(count: usize) -> Self {
        Self { count, list: None }
    }
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let names: Vec<Arc<str>> = names.into_iter().map(|name| name.as_ref().into()).collect();
        Self {
            count: names.len(),
            list: Some(Arc::new(List {
                names,
                indices: OnceLock::new(),
            })),
        }
    }
}

impl<S: AsRef<str>> From<Vec<S>> for Names {
    fn from(names: Vec<S>) -> Self {
        names.into_iter().collect()
    }
}

impl<S: AsRef<str>, const N: usize> From<[S; N]> for Names {
    fn from(names: [S; N]) -> Self {
        names.into_iter().collect()
    }
}

/// The message for a name that is not among `known`. It offers the nearest one if that could be what
/// was meant, and otherwise lists them if they are few.
pub(crate) fn unknown_name<S: AsRef<str>>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = S>,
) -> String {
    // An edit distance is quadratic in the lengths, so both the text and the search are cut short.
    const LETTERS: usize = 120;
    const CANDIDATES: usize = 20_000;
    /// A name is near if at most one letter in so many must change.
    const LETTERS_PER_EDIT: usize = 3;
    /// The most names that a message lists.
    const LISTED: usize = 8;
    let shorten = |text: &str| text.chars().take(LETTERS).collect::<String>();
    let known = known.into_iter().take(CANDIDATES);
    let known: Vec<String> = known.map(|other| shorten(other.as_ref())).collect();
    let name = shorten(name);
    let lower = name.to_lowercase();
    let if_near = |other: &'_ String| {
        let edits = strsim::osa_distance(&lower, &other.to_lowercase());
        let letters = name.chars().count().max(other.chars().count());
        (edits * LETTERS_PER_EDIT <= letters).then(|| (edits, other.clone()))
    };
    let hint = match known.iter().filter_map(if_near).min_by_key(|near| near.0) {
        Some((_, nearest)) => format!("; the nearest is `{nearest}`"),
        None if (1..=LISTED).contains(&known.len()) => {
            format!("; the choices are `{}`", known.join("`, `"))
        }
        None => String::new(),
    };
    format!("unknown {kind} `{name}`{hint}")
}
