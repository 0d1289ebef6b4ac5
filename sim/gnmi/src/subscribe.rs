//! Subscribe: once, on each poll, sampled or on change.
//!
//! A call holds only the snapshots that it last sent from. While its client does not read, it waits, and afterwards it
//! goes on with the values of that time.

use crate::encoding::{Found, encoding, notification, scalar, subtree};
use crate::path::{Pattern, to_proto};
use crate::proto::{
    self, Encoding, ListMode, Notification, Request, Response, SubscribeRequest, SubscribeResponse, Subscription,
    SubscriptionList, SubscriptionMode,
};
use crate::sampler::Sampler;
use crate::snapshot::Snapshot;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::mpsc::Sender;
use tonic::{Status, Streaming};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const TARGET_DEFINED_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(365 * 86_400);
/// Some clients of a poll subscription wait for its first values. Others poll at once, and would then be one poll behind.
/// So a poll that comes this soon gets the first values as its answer.
const FIRST_POLL_WAIT: Duration = Duration::from_millis(500);
const UPDATES_IN_MESSAGE: usize = 500;

pub type Item = Result<SubscribeResponse, Status>;
type Responses = Sender<Item>;

struct Call<'a> {
    responses: &'a Responses,
    prefix: Option<proto::Path>,
    is_ietf: bool,
}

/// One path of a stream.
struct Stream<'p> {
    pattern: &'p Pattern,
    interval: Duration,
    /// How often it sends the values that have not changed.
    heartbeat: Option<Duration>,
    due: Instant,
    heartbeat_due: Instant,
    last: Arc<Snapshot>,
}

/// The interval and the heartbeat of a subscription.
fn timing(subscription: &Subscription) -> Result<(Duration, Option<Duration>), Status> {
    let given = |nanoseconds| match Duration::from_nanos(nanoseconds) {
        Duration::ZERO => Ok(None),
        time if time >= SHORTEST_INTERVAL => Ok(Some(time.min(LONGEST_INTERVAL))),
        _ => Err(Status::invalid_argument(format!("the shortest interval is {SHORTEST_INTERVAL:?}"))),
    };
    let heartbeat = given(subscription.heartbeat_interval)?;
    Ok(match SubscriptionMode::try_from(subscription.mode).map_err(|_| Status::invalid_argument("no such mode"))? {
        SubscriptionMode::TargetDefined => (TARGET_DEFINED_INTERVAL, heartbeat),
        SubscriptionMode::OnChange => (SHORTEST_INTERVAL, heartbeat),
        SubscriptionMode::Sample => {
            let interval = given(subscription.sample_interval)?.unwrap_or(SHORTEST_INTERVAL);
            (interval, if subscription.suppress_redundant { heartbeat } else { Some(Duration::ZERO) })
        }
    })
}

pub async fn serve(
    sampler: Sampler,
    mut requests: Streaming<SubscribeRequest>,
    responses: &Responses,
) -> Result<(), Status> {
    let Some(Request::Subscribe(list)) = requests.message().await?.and_then(|first| first.request) else {
        return Err(Status::invalid_argument("the first message must be a list of subscriptions"));
    };
    let SubscriptionList { prefix, subscription, mode, use_models, updates_only, .. } = list;
    let mode = ListMode::try_from(mode).map_err(|_| Status::invalid_argument("no such mode"))?;
    if subscription.is_empty() {
        return Err(Status::invalid_argument("the list has no subscription"));
    }
    let paths = Vec::from_iter(subscription.iter().map(|own| own.path.clone().unwrap_or_default()));
    let patterns = Pattern::list(prefix.as_ref(), &paths, &use_models)?;
    let timings =
        subscription.iter().filter(|_| mode == ListMode::Stream).map(timing).collect::<Result<Vec<_>, _>>()?;
    let call = Call { responses, prefix, is_ietf: encoding(list.encoding)? == Encoding::JsonIetf };
    if mode == ListMode::Poll {
        tokio::time::timeout(FIRST_POLL_WAIT, next_poll(&mut requests)).await.ok().transpose()?;
    }
    let first = sampler.fresh().await?;
    patterns.iter().try_for_each(|pattern| pattern.check(&first))?;
    call.send_all(if updates_only { &[] } else { &patterns }, &first).await?;
    match mode {
        ListMode::Once => Ok(()),
        ListMode::Poll => {
            drop(first);
            while next_poll(&mut requests).await? {
                call.send_all(if updates_only { &[] } else { &patterns }, &*sampler.fresh().await?).await?;
            }
            Ok(())
        }
        ListMode::Stream => {
            let now = Instant::now();
            let stream = move |(pattern, (interval, heartbeat)): (_, (_, Option<Duration>))| {
                let heartbeat_due = now + heartbeat.unwrap_or_default();
                Stream { pattern, interval, heartbeat, due: now + interval, heartbeat_due, last: first.clone() }
            };
            let streams = patterns.iter().zip(timings).map(stream).collect();
            call.stream(&sampler, streams).await
        }
    }
}

/// Says whether a poll has come, and not the end of the client's messages.
async fn next_poll(requests: &mut Streaming<SubscribeRequest>) -> Result<bool, Status> {
    match requests.message().await? {
        None => Ok(false),
        Some(SubscribeRequest { request: Some(Request::Poll(_)) }) => Ok(true),
        Some(_) => Err(Status::invalid_argument("only polls may follow the list of subscriptions")),
    }
}

impl Call<'_> {
    async fn send(&self, response: Response) -> Result<(), Status> {
        self.responses.send(Ok(SubscribeResponse { response: Some(response) })).await.map_err(|_| Status::cancelled(""))
    }

    async fn send_all(&self, patterns: &[Pattern], snapshot: &Snapshot) -> Result<(), Status> {
        for pattern in patterns {
            self.send_leaves(pattern, snapshot, None).await?;
        }
        self.send(Response::Sync(true)).await
    }

    /// Leaves out those that `known` has with the same value.
    async fn send_leaves(
        &self,
        pattern: &Pattern,
        snapshot: &Snapshot,
        known: Option<&Snapshot>,
    ) -> Result<(), Status> {
        let mut leaves: Vec<Found> = Vec::new();
        for (path, leaf) in &snapshot.leaves {
            if pattern.matches(path).is_some() && known.is_none_or(|known| known.leaves.get(path) != Some(leaf)) {
                leaves.push((path, leaf));
            }
        }
        for some in leaves.chunks(UPDATES_IN_MESSAGE) {
            let update = |&leaf: &Found| if self.is_ietf { subtree(&[leaf], leaf.0.len(), true) } else { scalar(leaf) };
            let updates = some.iter().map(update).collect();
            self.send(Response::Update(notification(snapshot, self.prefix.as_ref(), updates))).await?;
        }
        Ok(())
    }

    async fn stream(&self, sampler: &Sampler, mut streams: Vec<Stream<'_>>) -> Result<(), Status> {
        while let Some(stream) = streams.iter_mut().min_by_key(|stream| stream.due) {
            if tokio::time::timeout_at(stream.due.into(), self.responses.closed()).await.is_ok() {
                break;
            }
            // Clients whose turns are close together share a reading.
            let oldest = stream.due.checked_sub(SHORTEST_INTERVAL / 2).unwrap_or(stream.due);
            let snapshot = sampler.since(oldest).await?;
            let is_gone =
                |path: &&Vec<_>| stream.pattern.matches(path).is_some() && !snapshot.leaves.contains_key(*path);
            let delete = Vec::from_iter(stream.last.leaves.keys().filter(is_gone).map(|path| to_proto(path)));
            if !delete.is_empty() {
                let empty = notification(&snapshot, self.prefix.as_ref(), Vec::new());
                self.send(Response::Update(Notification { delete, ..empty })).await?;
            }
            let heartbeat = stream.heartbeat.filter(|_| stream.heartbeat_due <= stream.due);
            self.send_leaves(stream.pattern, &snapshot, heartbeat.is_none().then_some(&stream.last)).await?;
            stream.heartbeat_due = heartbeat.map_or(stream.heartbeat_due, |time| stream.due + time);
            (stream.due, stream.last) = ((stream.due + stream.interval).max(Instant::now()), snapshot);
        }
        Ok(())
    }
}
