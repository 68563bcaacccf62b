//! The crate's error type.

use std::fmt;
use std::path::{Path, PathBuf};

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model, a policy or an option is not valid.
    #[error("{0}")]
    Invalid(String),

    /// A request is larger than one of the limits that the manual lists.
    #[error("too many {what}: {size}, where the limit is {limit}")]
    Limit {
        /// What was counted, in the plural.
        what: &'static str,
        /// How many were asked for.
        size: u128,
        /// How many are allowed.
        limit: usize,
    },

    /// A numerical method did not reach the accuracy that an exact figure needs, or double
    /// precision cannot carry that figure. The message says which.
    #[error("{0}")]
    NoConvergence(String),

    /// The observer stopped a call that had no result yet. A solve returns its best policy instead.
    #[error("interrupted")]
    Interrupted,

    /// A finite-horizon policy was asked to act after its last step.
    #[error("the policy was made for {horizon} steps and cannot run past them")]
    PastHorizon {
        /// The number of steps that the policy covers.
        horizon: usize,
    },

    /// The operating system refused to read or write.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// Another error, with the place in the input that caused it.
    #[error("{place}: {cause}")]
    Located {
        /// Where it happened.
        place: Place,
        /// What happened.
        cause: Box<Error>,
    },

    /// Another error, with the step of a [model's function](crate::model::function) that caused it.
    #[error("{step}: {cause}")]
    InStep {
        /// The state and the action, in words.
        step: String,
        /// What happened.
        cause: Box<Error>,
    },
}

/// A place in the input, as far as it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The file, unless the input was a string.
    pub file: Option<PathBuf>,
    /// The line, counted from 1.
    pub line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}", file.display()),
            (Some(file), None) => write!(f, "{}", file.display()),
            (None, Some(line)) => write!(f, "line {line}"),
            (None, None) => write!(f, "input"),
        }
    }
}

impl Error {
    /// An [`Error::Invalid`] with this message.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    /// An [`Error::NoConvergence`] with this message.
    pub fn no_convergence(message: impl Into<String>) -> Self {
        Self::NoConvergence(message.into())
    }

    /// The error without its place or its step.
    pub fn cause(&self) -> &Self {
        match self {
            Self::Located { cause, .. } | Self::InStep { cause, .. } => cause.cause(),
            other => other,
        }
    }

    /// Names the file, unless one is named already.
    pub fn in_file(self, file: &Path) -> Self {
        self.locate(|place| _ = place.file.get_or_insert_with(|| file.to_owned()))
    }

    /// Names the line, unless one is named already. Line 0 stands for none.
    pub(crate) fn on_line(self, line: usize) -> Self {
        match line {
            0 => self,
            _ => self.locate(|place| _ = place.line.get_or_insert(line)),
        }
    }

    fn locate(self, complete: impl FnOnce(&mut Place)) -> Self {
        let (mut place, cause) = match self {
            Self::Located { place, cause } => (place, cause),
            other => (Place::default(), Box::new(other)),
        };
        complete(&mut place);
        Self::Located { place, cause }
    }
}

/// Returns an [`Error::Invalid`] with the formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
