//! Every config key of the simulators, by what it does here. One that would change the result is honoured or refused.

use super::config::Config;
use super::forks::{BOBZHUYB, Fork, SIMAI};
use crate::Result;
use crate::lexer::Token;
use roce_spec::source::suggest;
use roce_spec::time::{MICROSECOND, Picos};

/// Read by the other modules, or checked below.
const HONOURED: &str = "TOPOLOGY_FILE FLOW_FILE CC_MODE LB_MODE ENABLE_IRN ENABLE_QCN ENABLE_PFC PAUSE_TIME \
    PACKET_PAYLOAD_SIZE BUFFER_SIZE KMIN_MAP KMAX_MAP PMAX_MAP EWMA_GAIN ALPHA_RESUME_INTERVAL RATE_DECREASE_INTERVAL \
    RP_TIMER FAST_RECOVERY_TIMES RATE_AI RATE_HAI MIN_RATE CLAMP_TARGET_RATE HAS_WIN VAR_WIN GLOBAL_T RATE_BOUND \
    ACK_HIGH_PRIO L2_ACK_INTERVAL L2_BACK_TO_ZERO ERROR_RATE_PER_LINK LINK_DOWN SIMULATOR_STOP_TIME FLOWGEN_START_TIME \
    FLOWGEN_STOP_TIME RANDOM_SEED DCTCP_RATE_AI FAST_REACT U_TARGET MI_THRESH MULTI_RATE SAMPLE_FEEDBACK";
/// The simulators read these and never use them, or only in modes that are refused here. `INT_MULTI` scales their header.
const WITHOUT_EFFECT: &str = "USE_DYNAMIC_PFC_THRESHOLD DATA_RATE LINK_DELAY LOAD L2_CHUNK_SIZE INT_MULTI \
    PINT_LOG_BASE PINT_PROB CONWEAVE_TX_EXPIRY_TIME \
    CONWEAVE_REPLY_TIMEOUT_EXTRA CONWEAVE_EXTRA_VOQ_FLUSH_TIME CONWEAVE_PATH_PAUSE_TIME \
    CONWEAVE_DEFAULT_VOQ_WAITING_TIME";
/// What goes into the output files.
const MONITORING: &str = "ENABLE_TRACE TRACE_FILE QLEN_MON_START QLEN_MON_END SW_MONITORING_INTERVAL";
const OUTPUT_FILES: &str = "FCT_OUTPUT_FILE PFC_OUTPUT_FILE TRACE_OUTPUT_FILE QLEN_MON_FILE FLOW_INPUT_FILE \
    CNP_OUTPUT_FILE EST_ERROR_MON_FILE VOQ_MON_FILE VOQ_MON_DETAIL_FILE UPLINK_MON_FILE CONN_MON_FILE";
/// The keys that only another fork has.
const FOREIGN: [(&str, &str); 2] = [
    (
        BOBZHUYB,
        "PACKET_LEVEL_ECMP FLOW_LEVEL_ECMP TCP_FLOW_FILE SEND_IN_CHUNKS APP_START_TIME APP_STOP_TIME CNP_INTERVAL \
         NP_SAMPLING_INTERVAL CLAMP_TARGET_RATE_AFTER_TIMER BYTE_COUNTER DCTCP_GAIN KMIN KMAX PMAX L2_WAIT_FOR_ACK \
         L2_TEST_READ",
    ),
    (
        SIMAI,
        "NIC_TOTAL_PAUSE_TIME BW_MON_FILE RATE_MON_FILE CNP_MON_FILE MON_START MON_END QP_MON_INTERVAL BW_MON_INTERVAL \
         QLEN_MON_INTERVAL",
    ),
];

/// A key that picks a mode, of which some are modelled.
struct Mode {
    key: &'static str,
    modelled: &'static [(u32, &'static str)],
    others: &'static [(u32, &'static str)],
}

const MODES: [Mode; 4] = [
    Mode {
        key: "CC_MODE",
        modelled: &[(1, "DCQCN"), (3, "HPCC"), (7, "TIMELY"), (8, "DCTCP")],
        others: &[(10, "HPCC-PINT")],
    },
    Mode {
        key: "LB_MODE",
        modelled: &[(0, "ECMP")],
        others: &[(2, "DRILL"), (3, "CONGA"), (6, "LetFlow"), (9, "ConWeave")],
    },
    Mode { key: "ENABLE_IRN", modelled: &[(0, "go-back-N"), (1, "IRN")], others: &[] },
    Mode { key: "L2_BACK_TO_ZERO", modelled: &[(0, "go-back-N")], others: &[(1, "go-back-0")] },
];

fn is_among(key: &str, keys: &str) -> bool {
    keys.split_whitespace().any(|known| known == key)
}

/// Refuses the keys that neither simulator has, and the modes that are not modelled.
pub(super) fn check(config: &Config) -> Result<()> {
    let known: Vec<&str> =
        [HONOURED, WITHOUT_EFFECT, MONITORING, OUTPUT_FILES].into_iter().flat_map(str::split_whitespace).collect();
    if let Some((key, place)) = config.keys().find(|(key, _)| !known.contains(key)) {
        return Err(match FOREIGN.iter().find(|(_, keys)| is_among(key, keys)) {
            Some((fork, _)) => place.error(
                format!("{key} is a key of {fork}, whose config files are not read"),
                "use the keys of HPCC's simulator or of ConWeave's",
            ),
            None => place.error(format!("{key} is not a config key of HPCC or ConWeave"), suggest(key, &known)),
        });
    }
    MODES.iter().try_for_each(|mode| config.get(mode.key, |word, _| mode.check(word)).map(drop))
}

impl Mode {
    fn check(&self, word: Token) -> Result<()> {
        let Self { key, modelled, others } = self;
        let given = word.integer(key, 0..=u32::MAX)?;
        if modelled.iter().any(|&(value, _)| value == given) {
            return Ok(());
        }
        let known = others.iter().find(|(other, _)| *other == given).map(|(_, name)| format!(" ({name})"));
        let choices = Vec::from_iter(modelled.iter().map(|(value, name)| format!("{value} ({name})"))).join(", ");
        let help = format!("write one of these, or add it as in --set {key}={}: {choices}", modelled[0].0);
        Err(word.error(format!("{key} {given}{} is not supported", known.unwrap_or_default()), help))
    }
}

/// Refuses the values at which ns-3 would pause or acknowledge otherwise than usual. `first_packet_bytes` is the least
/// payload with which any flow begins.
pub(super) fn check_transport(config: &Config, fork: Fork, first_packet_bytes: u64) -> Result<()> {
    // In HPCC's simulator a pause of any length lasts until it is lifted. In ConWeave's it runs out.
    config.get("PAUSE_TIME", |word, key| match word.time(key, "us", 0..=Picos::MAX)? {
        time if time == 5 * MICROSECOND || fork == Fork::Hpcc && time >= MICROSECOND => Ok(()),
        _ => {
            Err(word
                .error(format!("{key} {} is not supported", word.text), "write 5: a pause lasts until it is lifted"))
        }
    })?;
    // Both count it in bytes from the flow's start, and acknowledge every packet from there on.
    config.get("L2_ACK_INTERVAL", |word, key| match word.integer(key, 0..=u64::MAX)? {
        bytes if (1..=first_packet_bytes).contains(&bytes) => Ok(()),
        bytes => Err(word.error(
            format!("{key} {bytes} would leave packets without an ACK, which is not supported"),
            "write 1. For an ACK every so many packets, add --set nic.ack_every=N",
        )),
    })?;
    Ok(())
}

/// Says which output files the config names in vain.
pub(super) fn unwritten(config: &Config) -> Option<String> {
    let named: Vec<&str> = OUTPUT_FILES.split_whitespace().filter(|key| config.values(key).is_some()).collect();
    (!named.is_empty()).then(|| format!("all output goes into --out, and nothing to {}", named.join(", ")))
}
