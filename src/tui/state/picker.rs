//! Choosing the profiles and regions to watch.

use std::collections::BTreeSet;

use crate::aws::Target;

/// The commercial regions that EKS runs in. Any other comes in through a profile or `--region`.
const REGIONS: &str = "us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 ca-west-1 mx-central-1 sa-east-1 \
    eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2 eu-west-1 eu-west-2 eu-west-3 af-south-1 il-central-1 \
    me-central-1 me-south-1 ap-east-1 ap-east-2 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-south-2 \
    ap-southeast-1 ap-southeast-2 ap-southeast-3 ap-southeast-4 ap-southeast-5 ap-southeast-6 ap-southeast-7";
const ALL_REGIONS: &str = "all regions";

pub struct ChoiceList {
    /// `None` leaves the choice to the environment.
    pub items: Vec<Option<String>>,
    pub cursor: usize,
    pub ticked: BTreeSet<usize>,
}

impl ChoiceList {
    /// The environment's choice, those in use, then the others.
    fn new(current: BTreeSet<Option<String>>, others: impl IntoIterator<Item = String>) -> Self {
        let mut list = Self { items: vec![None], cursor: 0, ticked: BTreeSet::new() };
        list.extend(current.iter().flatten().cloned().chain(others));
        list.ticked = (0..list.items.len()).filter(|index| current.contains(&list.items[*index])).collect();
        list.cursor = list.ticked.first().copied().unwrap_or(0);
        if list.ticked.len() == 1 {
            list.ticked.clear();
        }
        list
    }

    pub fn extend(&mut self, names: impl IntoIterator<Item = String>) {
        for name in names.into_iter().map(Some) {
            if !self.items.contains(&name) {
                self.items.push(name);
            }
        }
    }

    pub fn tick(&mut self) {
        if !self.ticked.remove(&self.cursor) {
            self.ticked.insert(self.cursor);
        }
    }

    /// The ticked ones, or with no ticks the one under the cursor.
    pub fn is_chosen(&self, index: usize) -> bool {
        if self.ticked.is_empty() { index == self.cursor } else { self.ticked.contains(&index) }
    }

    fn chosen(&self) -> Vec<Option<String>> {
        self.items.iter().enumerate().filter(|(index, _)| self.is_chosen(*index)).map(|(_, it)| it.clone()).collect()
    }
}

pub struct Picker {
    pub profiles: ChoiceList,
    pub regions: ChoiceList,
    pub on_regions: bool,
}

impl Picker {
    pub fn new(targets: &[Target], all_regions: bool) -> Self {
        let region = |target: &Target| if all_regions { Some(ALL_REGIONS.into()) } else { target.region.clone() };
        let regions = [ALL_REGIONS].into_iter().chain(REGIONS.split_whitespace()).map(String::from);
        Self {
            profiles: ChoiceList::new(targets.iter().map(|target| target.profile.clone()).collect(), []),
            regions: ChoiceList::new(targets.iter().map(region).collect(), regions),
            on_regions: false,
        }
    }

    pub fn active(&mut self) -> &mut ChoiceList {
        if self.on_regions { &mut self.regions } else { &mut self.profiles }
    }

    /// Every chosen profile in every chosen region, and whether that is all regions.
    pub fn choice(&self) -> (Vec<Target>, bool) {
        let all_regions = self.regions.chosen().contains(&Some(ALL_REGIONS.into()));
        let regions = if all_regions { vec![None] } else { self.regions.chosen() };
        let in_each = |profile: Option<String>| {
            regions.iter().map(move |region| Target { profile: profile.clone(), region: region.clone() })
        };
        (self.profiles.chosen().into_iter().flat_map(in_each).collect(), all_regions)
    }
}
