//! The one rule for when to build an aid: it is due once the estimated time that searches have lost for
//! want of it reaches its cost. Whatever the later searches are, that takes at most twice as long as the
//! best choice in hindsight. No clock is read, so the same calls always build the same aids.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What has been lost for want of one aid, in nanoseconds. It takes no lock, since in a forked child
/// a lost thread might hold that for ever.
#[derive(Default)]
pub(crate) struct Account(AtomicU64);

/// An aid that is missing, with the seconds that it takes to build.
#[derive(Clone, Copy)]
pub(crate) struct Need<'a> {
    /// `None` for an aid that would serve one search only.
    pub account: Option<&'a Account>,
    pub cost: f64,
}

/// One way to do a search.
#[derive(Clone, Copy)]
pub(crate) struct Offer<'a, W> {
    pub way: W,
    /// Its time once it has all that it needs.
    pub seconds: f64,
    pub needs: [Option<Need<'a>>; 2],
}

impl Account {
    pub fn lost(&self) -> f64 {
        1e-9 * self.0.load(Relaxed) as f64
    }

    pub fn charge(&self, seconds: f64) {
        // An infinite estimate stands for a way that is closed, and must not wrap the sum around.
        self.0.fetch_add((1e9 * seconds.min(1e3)) as u64, Relaxed);
    }

    /// For an aid that could not be built, which then has to earn another try.
    pub fn reset(&self) {
        self.0.store(0, Relaxed);
    }

    pub fn need(&self, cost: f64) -> Option<Need<'_>> {
        Some(Need { account: Some(self), cost })
    }
}

impl Need<'_> {
    pub fn once(cost: f64) -> Option<Self> {
        Some(Self { account: None, cost })
    }

    /// The part of the cost that earlier losses have not covered.
    pub fn owed(&self) -> f64 {
        (self.cost - self.account.map_or(0.0, Account::lost)).max(0.0)
    }

    pub fn charge(&self, loss: f64) {
        self.account.inspect(|account| account.charge(loss));
    }

    /// The rule for an aid whose gain shows only in the time that searches lose to their data.
    pub fn is_due_after(&self, loss: f64) -> bool {
        let is_due = loss >= self.owed();
        self.charge(loss);
        is_due
    }
}

impl<W> Offer<'_, W> {
    /// Its time with what is still owed on its aids.
    pub fn price(&self) -> f64 {
        self.seconds + self.needs.iter().flatten().map(Need::owed).sum::<f64>()
    }
}

/// The offer with the lowest price. No account is charged.
pub(crate) fn cheapest<'a, W: Copy>(offers: &[Offer<'a, W>]) -> Option<Offer<'a, W>> {
    least(offers, Offer::price)
}

/// The offer that is fastest once its aids are built.
pub(crate) fn fastest<'a, W: Copy>(offers: &[Offer<'a, W>]) -> Option<Offer<'a, W>> {
    least(offers, |offer| offer.seconds)
}

fn least<'a, W: Copy>(
    offers: &[Offer<'a, W>],
    by: impl Fn(&Offer<'a, W>) -> f64,
) -> Option<Offer<'a, W>> {
    let open = offers.iter().filter(|offer| offer.seconds.is_finite());
    open.min_by(|one, other| by(one).total_cmp(&by(other))).copied()
}

/// Takes the cheapest offer, and charges the aids of the fastest with the difference. A search that
/// `prepares` takes the fastest.
pub(crate) fn choose<'a, W: Copy + PartialEq>(
    offers: &[Offer<'a, W>],
    prepares: bool,
) -> Option<Offer<'a, W>> {
    let ideal = fastest(offers)?;
    let taken = if prepares { ideal } else { cheapest(offers)? };
    if taken.way != ideal.way {
        ideal.needs.iter().flatten().for_each(|need| need.charge(taken.seconds - ideal.seconds));
    }
    Some(taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_aid_is_built_by_the_search_whose_loss_completes_its_cost() {
        let ways = |cost, prepares| {
            let account = Account::default();
            let offers = [
                Offer { way: 'a', seconds: 3.0, needs: [None; 2] },
                Offer { way: 'b', seconds: 1.0, needs: [account.need(cost), None] },
            ];
            String::from_iter((0..5).map(|_| choose(&offers, prepares).unwrap().way))
        };
        assert_eq!([ways(1.0, false), ways(7.0, false)], ["bbbbb", "aaabb"]);
        assert_eq!(ways(7.0, true), "bbbbb");
    }
}
