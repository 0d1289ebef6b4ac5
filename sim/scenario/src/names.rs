//! The names of hosts, switches and groups of them.

use crate::Result;
use crate::limits::{MAX_HOSTS, MAX_SWITCHES};
use roce_spec::source::{Deferred, List, Origin, Spanned, suggest_among_many};
use std::collections::BTreeMap;

/// An error lists no more names than this.
const MAX_LISTED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DeviceKind {
    Host,
    Switch,
}

impl DeviceKind {
    fn noun(self) -> &'static str {
        if self == Self::Host { "host" } else { "switch" }
    }
}

#[derive(Default)]
pub(super) struct Names {
    members: BTreeMap<String, (DeviceKind, Vec<usize>)>,
}

impl Names {
    /// Adds what `table` declares, numbered from `first`: `name` alone, or with a `count`, `name0`, `name1` and so on.
    pub fn declare(
        &mut self,
        kind: DeviceKind,
        name: &str,
        count: Option<usize>,
        table: &Origin,
        first: usize,
    ) -> Result<Vec<String>> {
        let most = if kind == DeviceKind::Host { MAX_HOSTS } else { MAX_SWITCHES };
        let group = first..first + count.unwrap_or(1);
        if group.end > most {
            return Err(table.key_error(format!("more than {most} of its kind"), "make the scenario smaller"));
        }
        self.add(name, kind, group.collect(), table)?;
        let Some(count) = count else { return Ok(vec![name.into()]) };
        let members: Vec<String> = (0..count).map(|index| format!("{name}{index}")).collect();
        for (number, member) in (first..).zip(&members) {
            self.add(member, kind, vec![number], table)?;
        }
        Ok(members)
    }

    pub fn add(&mut self, name: &str, kind: DeviceKind, members: Vec<usize>, table: &Origin) -> Result<()> {
        match self.members.insert(name.into(), (kind, members)) {
            Some((kind, _)) => Err(table.key_error(format!("`{name}` already names a {}", kind.noun()), "rename one")),
            None => Ok(()),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.members.contains_key(name)
    }

    /// What one name stands for.
    fn find(&self, Spanned { value: name, origin }: &Spanned<String>) -> Result<(DeviceKind, &[usize])> {
        self.members.get(name).map(|(kind, members)| (*kind, &members[..])).ok_or_else(|| {
            let known: Vec<&str> = self.members.keys().map(String::as_str).collect();
            let help = suggest_among_many(name, &known, MAX_LISTED);
            let help =
                help.filter(|_| !known.is_empty()).unwrap_or("declare it as [host.NAME] or [switch.NAME]".into());
            origin.error(format!("no host or switch is named {name:?}"), help)
        })
    }

    /// The two sides of a `between`.
    pub fn sides(&self, between: &List<Deferred<String>>) -> Result<[(DeviceKind, &[usize]); 2]> {
        let [left, right] = &between.items[..] else {
            return Err(between.origin.error("a link has two ends", "write two names, as in [\"client\", \"leaf\"]"));
        };
        Ok([self.find(&left.read()?)?, self.find(&right.read()?)?])
    }

    /// The members of a name or a list of names, which must all be of `kind`.
    pub fn list(&self, list: &List<String>, kind: DeviceKind) -> Result<Vec<usize>> {
        let mut all = Vec::new();
        for item in &list.items {
            let (found, members) = self.find(item)?;
            if found != kind {
                return Err(item
                    .origin
                    .error(format!("this is a {}", found.noun()), format!("name a {}", kind.noun())));
            }
            all.extend(members);
            if all.len() > MAX_HOSTS {
                return Err(list.origin.error("the list is too long", format!("name each {} once", kind.noun())));
            }
        }
        if all.is_empty() {
            return Err(list.origin.error("the list is empty", format!("name at least one {}", kind.noun())));
        }
        Ok(all)
    }
}
