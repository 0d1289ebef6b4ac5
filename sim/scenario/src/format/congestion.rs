//! The congestion controls of `[nic]` that act on ACKs.

use super::{FlowRate, Period};
use roce_spec::source::Spanned;
use roce_spec::source::values::{Number, Probability, Rate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Congestion {
    Dcqcn,
    Dctcp,
    Hpcc,
    Nscc,
    Timely,
    None,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DctcpTable {
    /// The weight of the newest round trip in alpha, from 0 to 1. Default: "1/16".
    pub g: Option<Spanned<Number>>,
    /// The rise in each round trip. Default: 1/160 of the link.
    pub additive_step: Option<Rate>,
    /// No cut takes the rate below this. Default: 1/1000 of the link.
    pub min_rate: Option<FlowRate>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HpccTable {
    /// The utilisation that it aims at. Default: "95%".
    pub target: Option<Probability>,
    /// What each update adds. Default: 1/2500 of the link.
    pub additive_step: Option<Rate>,
    /// Below the target, so many round trips only add the step before one scales the rate. Default: 0.
    pub max_stage: Option<u32>,
    /// No cut takes the rate below this. Default: 1/1000 of the link.
    pub min_rate: Option<FlowRate>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NsccTable {
    /// The queueing delay that it aims at. Default: three quarters of the fabric's base round trip.
    pub target_delay: Option<Period>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TimelyTable {
    /// Below this round trip, the rate always rises. Default: "50us".
    pub low_rtt: Option<Period>,
    /// Above this round trip, the rate always falls. Default: "500us".
    pub high_rtt: Option<Period>,
    /// The rise in each round trip. Default: 1/1000 of the link.
    pub additive_step: Option<Rate>,
    /// The same after five rises in a row. Default: 1/200 of the link.
    pub hyper_step: Option<Rate>,
    /// No cut takes the rate below this. Default: 1/100 of the link.
    pub min_rate: Option<FlowRate>,
}
