//! Where the time goes: hot functions, their callers, the call tree, and hot lines.

mod callers;
mod functions;
mod lines;
mod tree;

use serde::Serialize;
use tracemill_engine::stacks::{
    CallTree, Function, FunctionId, FunctionKind, Naming, StackSource, Symbols, call_tree,
};
use tracemill_engine::{Context, Result, Trace};
use tracemill_model::{Losses, Unit};

pub use callers::Caller;
pub use functions::HotFunction;
pub(crate) use functions::weigh;
pub use lines::HotLine;
pub use tree::TreeNode;
pub(crate) use tree::heaviest;

/// What to work out beside the list of functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum View {
    /// Nothing more.
    #[default]
    Functions,
    /// Each function's callers.
    Callers,
    /// The call tree, from the roots down.
    Tree,
    /// Source lines.
    Lines,
}

/// What has a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// Each function, and each tier of one that a runtime compiled.
    #[default]
    Function,
    /// The same, but a script's function has one row for all its tiers.
    Script,
    /// Each category.
    Category,
}

impl Grouping {
    pub(crate) fn naming(self) -> Naming {
        match self {
            Self::Function => Naming::Plain,
            Self::Script => Naming::JoinedTiers,
            Self::Category => Naming::Categories,
        }
    }
}

/// The hot spots of a trace.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Top {
    /// What weights measure.
    pub unit: Unit,
    /// Where the stacks came from.
    pub source: StackSource,
    /// The weight of all stacks.
    pub total: u64,
    /// The number of samples. A slice is one sample, weighted by its self time.
    pub samples: u64,
    /// How many functions there are, listed or not.
    pub function_count: usize,
    /// How many nodes the call tree has, listed or not.
    pub node_count: usize,
    /// By falling self weight.
    pub functions: Vec<HotFunction>,
    /// The heaviest nodes of the call tree, each followed by those below it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<Vec<TreeNode>>,
    /// By falling self weight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<HotLine>>,
    /// What was lost or repaired in reading.
    pub losses: Losses,
    /// Remarks on the result.
    pub advice: Vec<String>,
}

/// Which function a row is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    /// Its name.
    pub name: String,
    /// Its source file.
    pub file: Option<String>,
    /// The line of its definition, from 1.
    pub line: Option<u32>,
    /// The column of its definition, from 1.
    pub column: Option<u32>,
    /// Whether it is no code, but a state of the runtime, such as `(idle)`.
    pub special: bool,
}

impl Location {
    pub(crate) fn of(tree: &CallTree, id: FunctionId) -> Self {
        Self::in_symbols(&tree.symbols, id)
    }

    pub(crate) fn in_symbols(symbols: &Symbols, id: FunctionId) -> Self {
        let function = symbols.function(id);
        let file = function.file.map(|file| symbols.files[file as usize].to_string());
        let &Function { line, column, kind, .. } = function;
        Self {
            name: function.name.to_string(),
            file,
            line,
            column,
            special: kind == FunctionKind::Special,
        }
    }
}

/// The tree in which functions are one if their `key` is, which becomes their name.
pub(crate) fn joined(tree: CallTree, key: impl Fn(&str, Option<&str>) -> String) -> CallTree {
    tree.joined_by_name(|symbols, function| {
        key(&function.name, function.file.map(|file| &*symbols.files[file as usize]))
    })
}

/// Orders functions of equal weight. Their ids would not do: those depend on the input's format.
pub(crate) fn tie_break(tree: &CallTree, id: FunctionId) -> (&str, FunctionId) {
    (&tree.symbols.function(id).name, id)
}

/// Reads all of `trace`, and lists up to `limit` rows of each kind.
pub fn top(
    context: &Context,
    trace: impl Trace,
    grouping: Grouping,
    view: View,
    limit: usize,
) -> Result<Top> {
    Ok(rank(context, &call_tree::<false>(context, trace, grouping.naming())?, view, limit))
}

pub(crate) fn rank(context: &Context, tree: &CallTree, view: View, limit: usize) -> Top {
    rank_with_totals(context, tree, view, limit, 0)
}

/// Lists the `also` functions with the greatest totals too.
pub(crate) fn rank_with_totals(
    context: &Context,
    tree: &CallTree,
    mut view: View,
    limit: usize,
    also: usize,
) -> Top {
    if matches!(view, View::Callers | View::Tree) && !tree.tallies.is_empty() {
        context
            .advise("without stacks there are no callers and no tree, so this lists the functions");
        view = View::Functions;
    }
    let (mut ranked, total, samples) = weigh(tree);
    let function_count = ranked.len();
    functions::rank(tree, &mut ranked, limit, also);
    let mut functions: Vec<_> = ranked
        .iter()
        .map(|&(id, weights)| HotFunction::new(Location::of(tree, id), weights))
        .collect();
    if view == View::Callers {
        callers::add(tree, ranked.iter().map(|&(id, _)| id), &mut functions);
    }
    let lines = (view == View::Lines).then(|| lines::rank(tree, limit));
    if lines.as_ref().is_some_and(Vec::is_empty) {
        context.advise("the trace does not say which source lines were running");
    }
    // Those of the whole run are for the caller to fill in.
    let (losses, advice) = Default::default();
    let (unit, source) = (tree.unit, tree.source);
    let node_count = tree.stacks.ids().len();
    let tree = (view == View::Tree).then(|| tree::heaviest(tree, limit));
    Top {
        unit,
        source,
        total,
        samples,
        function_count,
        node_count,
        functions,
        tree,
        lines,
        losses,
        advice,
    }
}
