use jiff::Timestamp;
use memd_core::{
    Actor, Draft, History, Intake, Memory, MemoryId, OpId, Origin, Plan, Reason, Scope, Speaker, Turn, TurnKey,
};
use memd_store::{Store, StoreError};

fn change(memory: Memory) -> Plan {
    let mut draft = Draft::new(OpId::from_bits(memory.revision.into()), Actor::User, Timestamp::now());
    draft.change(Reason::Edited, [memory]);
    draft.finish()
}

fn note(text: &str) -> Memory {
    Memory::new(MemoryId::from_bits(1), text.into(), Scope::Global, Origin::Added, Timestamp::now())
}

#[test]
fn large_turns_come_back_whole_and_never_reach_the_unsynced_blobs() {
    let folder = tempfile::tempdir().unwrap();
    let turns: Vec<_> = (0..60)
        .map(|n| Turn {
            id: n.to_string(),
            speaker: Speaker::Human,
            at: Timestamp::UNIX_EPOCH,
            text: "记x".repeat(n * 700),
        })
        .collect();
    let store = Store::open(folder.path()).unwrap().store;
    let catalog = store.catalog().clone();
    let mut intake = Intake::new(&catalog, Timestamp::now());
    turns.iter().for_each(|turn| intake.append("claude", "s", turn.clone()));
    store.writer().unwrap().commit(Plan { records: intake.finish() }).unwrap();

    assert_eq!(store.turns(TurnKey::new(0, 0), 100).unwrap(), turns);
    assert_eq!(store.turns(TurnKey::new(0, 2), 3).unwrap(), turns[2..5]);
    assert_eq!(store.turn(TurnKey::new(1, 0)).unwrap(), None);
    assert_eq!(std::fs::read_dir(folder.path().join("store/sled/blobs")).unwrap().count(), 0);
}

#[test]
fn a_record_that_shrinks_leaves_no_tail_and_keeps_its_old_revision() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap().store;
    let long = "long ".repeat(4000);
    store.writer().unwrap().commit(change(note(&long))).unwrap();
    store.writer().unwrap().commit(change(Memory { revision: 1, ..note("short") })).unwrap();
    drop(store);
    std::fs::write(folder.path().join("store/sled/snap.0000.generating"), "left by a kill").unwrap();

    let store = Store::open(folder.path()).unwrap().store;
    let id = MemoryId::from_bits(1);
    assert_eq!(store.catalog().memories[&id].text, "short");
    assert_eq!(store.revision(&id, 1).unwrap().text, long);
}

#[test]
fn a_plan_made_from_an_old_revision_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap().store;
    store.writer().unwrap().commit(change(note("first"))).unwrap();
    let refused = store.writer().unwrap().commit(change(note("stale")));
    assert!(matches!(refused, Err(StoreError::Conflict(_))));
}

#[test]
fn a_newer_store_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("store")).unwrap();
    std::fs::write(folder.path().join("store/format.json"), r#"{"format":99,"id":"x"}"#).unwrap();
    assert!(matches!(Store::open(folder.path()), Err(StoreError::TooNew(99))));
    assert_eq!(folder.path().join("store").read_dir().unwrap().count(), 1);
}
