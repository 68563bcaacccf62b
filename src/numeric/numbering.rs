//! Numbering things: tuples of one choice for each agent, and arbitrary keys.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A product of ranges, numbered with the last agent varying fastest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shape {
    pub sizes: Vec<usize>,
    pub strides: Vec<usize>,
    /// The product of the sizes, saturating. Callers limit it before they index.
    pub total: usize,
}

impl Shape {
    pub fn new(sizes: impl IntoIterator<Item = usize>) -> Self {
        let sizes: Vec<usize> = sizes.into_iter().collect();
        let mut strides = vec![0; sizes.len()];
        let mut total = 1usize;
        for (stride, &size) in strides.iter_mut().zip(&sizes).rev() {
            *stride = total;
            total = total.saturating_mul(size);
        }
        Self {
            sizes,
            strides,
            total,
        }
    }

    /// The joint index of one part for each agent.
    #[inline]
    pub fn join(&self, parts: impl IntoIterator<Item = usize>) -> usize {
        let pairs = parts.into_iter().zip(&self.strides);
        pairs.map(|(part, stride)| part * stride).sum()
    }

    /// The joint indices in which the first agents have these parts. They are consecutive.
    #[inline]
    pub fn beginning_with(&self, parts: impl IntoIterator<Item = usize>) -> std::ops::Range<usize> {
        let pairs = parts.into_iter().zip(&self.strides);
        pairs.fold(0..self.total, |range, (part, stride)| {
            range.start + part * stride..range.start + (part + 1) * stride
        })
    }

    /// One agent's part of a joint index.
    #[inline]
    pub fn part(&self, joint: usize, agent: usize) -> usize {
        joint / self.strides[agent] % self.sizes[agent]
    }

    /// Every agent's part of a joint index.
    pub fn parts(&self, joint: usize) -> impl Iterator<Item = usize> + '_ {
        (0..self.sizes.len()).map(move |agent| self.part(joint, agent))
    }
}

/// The number of `key`, counting distinct keys in the order that they are first met.
pub(crate) fn intern<K: Hash + Eq>(numbers: &mut FxHashMap<K, usize>, key: K) -> usize {
    let fresh = numbers.len();
    *numbers.entry(key).or_insert(fresh)
}

/// Keys, numbered in the order that they were first met.
#[derive(Clone, Debug)]
pub(crate) struct Numbering<K> {
    numbers: FxHashMap<K, usize>,
    pub keys: Vec<K>,
}

impl<K> Default for Numbering<K> {
    fn default() -> Self {
        Self {
            numbers: FxHashMap::default(),
            keys: Vec::new(),
        }
    }
}

impl<K: Hash + Eq + Clone> Numbering<K> {
    pub fn find(&self, key: &K) -> Option<usize> {
        self.numbers.get(key).copied()
    }

    pub fn number(&mut self, key: K) -> usize {
        *self.numbers.entry(key).or_insert_with_key(|key| {
            self.keys.push(key.clone());
            self.keys.len() - 1
        })
    }
}
