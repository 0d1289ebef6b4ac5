//! Groups equal things, so that a text names each once.

/// Each distinct key with the items that have it, in order of first appearance.
pub fn group_by<T: Copy, K: PartialEq>(
    items: impl IntoIterator<Item = T>,
    key_of: impl Fn(T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let key = key_of(item);
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, members)) => members.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}
