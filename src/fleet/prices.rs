//! List prices in US dollars an hour, for Linux on shared tenancy.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::InstanceType;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote<T> {
    pub price: T,
    pub read_at: Timestamp,
}

/// One region's prices. A type that is missing has no known price.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    pub on_demand: BTreeMap<InstanceType, Quote<f64>>,
    /// By zone.
    pub spot: BTreeMap<InstanceType, Quote<BTreeMap<String, f64>>>,
}

impl Prices {
    pub fn on_demand(&self, kind: &InstanceType) -> Option<f64> {
        self.on_demand.get(kind).map(|quote| quote.price)
    }

    /// The mean Spot price over those of `zones` that have one.
    pub fn spot(&self, kind: &InstanceType, zones: &[String]) -> Option<f64> {
        let by_zone = &self.spot.get(kind)?.price;
        let prices: Vec<f64> = zones.iter().filter_map(|zone| by_zone.get(zone).copied()).collect();
        (!prices.is_empty()).then(|| prices.iter().sum::<f64>() / prices.len() as f64)
    }
}
