//! A reduced copy of one kind of object, kept current by a task that ends when its [`Watch`] is dropped.
//!
//! - One paged, compressed list is followed by a watch. A listing replaces the copy only once it is complete.
//! - Where `watch` is denied, it lists every [`WatchOptions::list_every`] and never asks to watch again.
//! - After a failure the copy is kept, [`Freshness`] says why it is behind, and the task tries again with backoff.
//! - A watched copy trails the server, also after our own writes. Before a step that cannot be undone, list afresh.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;

use super::client::{CALL_TIMEOUT, Kube};
use super::error::{KubeCause, KubeError};

/// The server ends each watch after this many seconds, so a connection that died silently is noticed soon after.
const WATCH_SECONDS: u32 = 60;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);
/// For a list that is denied, or a resource that the cluster does not have.
const REFUSED_RETRY: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub struct WatchOptions {
    /// A field selector.
    pub fields: Option<&'static str>,
    pub list_every: Duration,
    pub page_size: u32,
}

impl Default for WatchOptions {
    fn default() -> Self {
        Self { fields: None, list_every: Duration::from_secs(60), page_size: 500 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// A list is awaited. Any copy is from before it.
    Loading,
    /// Changes arrive as they happen.
    Watching,
    /// `watch` is denied, so the copy is as old as the last list.
    Listed,
    Failed(KubeError),
}

/// By namespace and name. The namespace of a cluster-wide object is empty.
type Objects<T> = BTreeMap<(String, String), Arc<T>>;

struct Store<T> {
    /// `None` until a list is complete.
    objects: Option<Objects<T>>,
    freshness: Freshness,
    /// When the server last sent an object.
    heard_at: Instant,
}

pub struct Watch<T> {
    store: watch::Sender<Store<T>>,
    seen: watch::Receiver<Store<T>>,
    list_now: Arc<Notify>,
    task: JoinHandle<()>,
}

impl<T> Drop for Watch<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl<T> Watch<T> {
    /// The copy as it stands, in order of namespace and name. `None` until a list is complete.
    pub fn latest(&self) -> (Option<Vec<Arc<T>>>, Freshness) {
        let store = self.store.borrow();
        (store.objects.as_ref().map(|objects| objects.values().cloned().collect()), store.freshness.clone())
    }

    /// Returns true once the watched copy satisfies `holds`, and false as soon as it is not watched.
    pub async fn shows(&self, holds: impl Fn(&[Arc<T>]) -> bool) -> bool {
        let mut changes = self.store.subscribe();
        loop {
            match self.latest() {
                (Some(objects), Freshness::Watching) if holds(&objects) => return true,
                // `self` holds a sender, so this cannot fail.
                (Some(_), Freshness::Watching) => _ = changes.changed().await,
                _ => return false,
            }
        }
    }

    pub fn silent_for(&self) -> Duration {
        self.store.borrow().heard_at.elapsed()
    }

    /// Starts a list, unless the copy is watched.
    pub fn refresh(&self) {
        self.store.send_if_modified(|store| {
            let is_behind = matches!(store.freshness, Freshness::Listed | Freshness::Failed(_));
            if is_behind {
                store.freshness = Freshness::Loading;
                self.list_now.notify_one();
            }
            is_behind
        });
    }

    /// A copy that is current: at once and for free while watching, and otherwise after a list.
    #[cfg(test)]
    pub async fn current(&self) -> Result<Vec<Arc<T>>, KubeError> {
        let mut changes = self.store.subscribe();
        self.refresh();
        loop {
            match self.latest() {
                (_, Freshness::Failed(error)) => return Err(error),
                (Some(objects), Freshness::Watching | Freshness::Listed) => return Ok(objects),
                // `self` holds a sender, so this cannot fail.
                _ => _ = changes.changed().await,
            }
        }
    }

    /// Returns when the reduced objects or their freshness have changed since it last returned. It is cancel safe.
    pub async fn changed(&mut self) {
        _ = self.seen.changed().await;
    }
}

impl Kube {
    /// `api` is `Api::all`, or a closure for one namespace or a custom resource. `reduce` may leave an object out.
    pub fn watch<K, T>(
        &self,
        api: impl FnOnce(kube::Client) -> Api<K>,
        options: WatchOptions,
        reduce: impl Fn(K) -> Option<T> + Send + Sync + 'static,
    ) -> Watch<T>
    where
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
        T: PartialEq + Send + Sync + 'static,
    {
        let (store, seen) =
            watch::channel(Store { objects: None, freshness: Freshness::Loading, heard_at: Instant::now() });
        let resumed = store.clone();
        let api = api(self.client_for_watcher(move || set_freshness(&resumed, Freshness::Watching)));
        let mut follower = Follower {
            kube: self.clone(),
            api,
            options,
            reduce: Box::new(reduce),
            store: store.clone(),
            may_watch: true,
            retry: FIRST_RETRY,
        };
        let list_now = Arc::new(Notify::new());
        let asked = list_now.clone();
        let task = tokio::spawn(async move {
            loop {
                tokio::select! {
                    biased;
                    () = asked.notified() => {}
                    () = async { tokio::time::sleep(follower.follow().await).await } => {}
                }
            }
        });
        Watch { store, seen, list_now, task }
    }
}

fn set_freshness<T>(store: &watch::Sender<Store<T>>, freshness: Freshness) {
    store.send_if_modified(|store| std::mem::replace(&mut store.freshness, freshness.clone()) != freshness);
}

struct Follower<K, T> {
    kube: Kube,
    api: Api<K>,
    options: WatchOptions,
    reduce: Box<dyn Fn(K) -> Option<T> + Send + Sync>,
    store: watch::Sender<Store<T>>,
    may_watch: bool,
    retry: Duration,
}

impl<K, T> Follower<K, T>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    T: PartialEq,
{
    /// Lists, then watches for as long as it can. Returns how long to wait before the next list.
    async fn follow(&mut self) -> Duration {
        let mut config = watcher::Config::default().timeout(WATCH_SECONDS).page_size(self.options.page_size);
        config.field_selector = self.options.fields.map(Into::into);
        let mut events = watcher::watcher(self.api.clone(), config).boxed();
        let mut listing = Some(Objects::new());
        loop {
            let event = if listing.is_none() {
                events.next().await
            } else {
                tokio::time::timeout(CALL_TIMEOUT, events.next()).await.unwrap_or(None)
            };
            match event {
                Some(Ok(Event::Init)) => listing = Some(Objects::new()),
                Some(Ok(Event::InitApply(object))) => {
                    if let (Some(listing), (key, Some(reduced))) = (&mut listing, self.reduced(object)) {
                        listing.insert(key, reduced);
                    }
                }
                Some(Ok(Event::InitDone)) => {
                    let freshness = if self.may_watch { Freshness::Watching } else { Freshness::Listed };
                    self.store.send_replace(Store { objects: listing.take(), freshness, heard_at: Instant::now() });
                    if !self.may_watch {
                        self.retry = FIRST_RETRY;
                        return self.options.list_every;
                    }
                }
                Some(Ok(Event::Apply(object))) => {
                    let (key, reduced) = self.reduced(object);
                    self.update(key, reduced);
                }
                Some(Ok(Event::Delete(object))) => self.update(key_of(&object), None),
                Some(Err(error)) => {
                    if let Some(wait) = self.handle(error).await {
                        return wait;
                    }
                }
                None => return self.fail(self.kube.timed_out(CALL_TIMEOUT)),
            }
        }
    }

    /// An object that has not changed keeps its allocation, so a new listing does not double the memory in use.
    fn reduced(&self, object: K) -> ((String, String), Option<Arc<T>>) {
        let key = key_of(&object);
        let Some(reduced) = (self.reduce)(object) else { return (key, None) };
        let known = self.store.borrow().objects.as_ref().and_then(|objects| objects.get(&key)).cloned();
        match known {
            Some(known) if *known == reduced => (key, Some(known)),
            _ => (key, Some(Arc::new(reduced))),
        }
    }

    fn update(&mut self, key: (String, String), reduced: Option<Arc<T>>) {
        self.retry = FIRST_RETRY;
        self.store.send_if_modified(|store| {
            store.heard_at = Instant::now();
            let Some(objects) = &mut store.objects else { return false };
            match reduced {
                Some(reduced) => objects.insert(key, reduced.clone()).is_none_or(|old| !Arc::ptr_eq(&old, &reduced)),
                None => objects.remove(&key).is_some(),
            }
        });
    }

    /// Returns the wait before the next list, or `None` when the watch can go on from where it was.
    async fn handle(&mut self, error: watcher::Error) -> Option<Duration> {
        let resource = self.api.resource_url().rsplit('/').next().unwrap_or_default().to_owned();
        let action = format!("watch {resource}");
        let error = match error {
            watcher::Error::InitialListFailed(error) => {
                let is_missing = matches!(&error, kube::Error::Api(status) if status.code == 404);
                let error = self.kube.describe_error(&format!("list {resource}"), error);
                let is_refused = is_missing || error.cause == KubeCause::Denied;
                let wait = self.fail(error);
                return Some(if is_refused { REFUSED_RETRY } else { wait });
            }
            watcher::Error::NoResourceVersion => {
                let message = format!("the answer to list {resource} is not a Kubernetes list");
                return Some(self.fail(KubeError::new(KubeCause::Refused, message)));
            }
            watcher::Error::WatchError(status) => KubeError::from_status(&action, &status),
            watcher::Error::WatchStartFailed(error) | watcher::Error::WatchFailed(error) => {
                self.kube.describe_error(&action, error)
            }
        };
        match error.cause {
            KubeCause::Denied | KubeCause::Refused => {
                self.may_watch = false;
                set_freshness(&self.store, Freshness::Listed);
                Some(self.options.list_every)
            }
            // The server no longer has the changes since our version.
            KubeCause::Outdated => {
                set_freshness(&self.store, Freshness::Loading);
                Some(FIRST_RETRY)
            }
            _ => {
                tokio::time::sleep(self.fail(error)).await;
                None
            }
        }
    }

    /// Returns the wait before the next try.
    fn fail(&mut self, error: KubeError) -> Duration {
        set_freshness(&self.store, Freshness::Failed(error));
        let wait = self.retry.mul_f64(0.75 + fastrand::f64() / 2.0);
        self.retry = SLOWEST_RETRY.min(self.retry * 2);
        wait
    }
}

fn key_of(object: &impl Resource) -> (String, String) {
    let meta = object.meta();
    (meta.namespace.clone().unwrap_or_default(), meta.name.clone().unwrap_or_default())
}
