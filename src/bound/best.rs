//! The choice of the optimistic action.

/// The largest of some action values. The first action is kept among equals, since without a discount an
/// action that only goes round a loop is as good as the one that leaves it.
pub(super) struct BestAction {
    pub action: u32,
    pub value: f64,
}

impl BestAction {
    /// The relative difference up to which two values are equal.
    const TIE: f64 = 1e-11;

    #[inline(always)]
    pub fn new(action: u32, value: f64) -> Self {
        Self { action, value }
    }

    #[inline(always)]
    pub fn offer(&mut self, action: u32, value: f64) {
        if value > self.value {
            if value > self.value + Self::TIE * value.abs() {
                self.action = action;
            }
            self.value = value;
        }
    }
}
