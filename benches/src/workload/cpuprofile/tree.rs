//! The node table of a V8 profile.

use std::io::{self, Write};
use std::iter::successors;

use fastrand::Rng;

use crate::workload::decimal;
use crate::workload::names::Vocabulary;
use crate::workload::output::Output;
use crate::workload::program::{FUNCTIONS, Program};
use crate::workload::random::{Draw, for_program};
use crate::workload::walker::Walker;

/// V8 keeps no more frames than this.
const MAX_DEPTH: usize = 255;
const MAX_NODES: usize = 1_000_000;
/// Far more than the table holds, so that the walk keeps finding new stacks.
const POSSIBLE_STACKS: u64 = 1 << 30;
/// These follow the program's functions, and are the first nodes.
const PSEUDO_FUNCTIONS: [&str; 4] = ["(root)", "(program)", "(idle)", "(garbage collector)"];
const ROOT: usize = 0;

/// What a node takes beside its call frame and its id.
const NODE_BYTES: u64 = 47;
/// What `positionTicks` adds to a node, on average.
pub const TICKS_BYTES: u64 = 52;

struct Function {
    name: String,
    call_frame: String,
    /// Counted from 0. Pseudo-functions have none.
    line: Option<u32>,
}

#[derive(Default)]
pub struct Node {
    function: usize,
    parent: usize,
    children: Vec<u32>,
    pub hits: u64,
    pub self_ns: u64,
}

pub struct Tree {
    functions: Vec<Function>,
    pub nodes: Vec<Node>,
    /// The leaves at which the walk stopped, in order. Never empty.
    pub visits: Vec<u32>,
    /// The size of the table, without its ticks.
    pub bytes: u64,
}

pub fn id(node: usize) -> i64 {
    node as i64 + 1
}

impl Tree {
    /// Walks a program until the table, with its ticks, would take about `target_bytes`.
    pub fn grow(rng: &mut Rng, target_bytes: u64) -> Self {
        let program = Program::new();
        let mut tree =
            Self { functions: functions(rng), nodes: Vec::new(), visits: Vec::new(), bytes: 0 };
        tree.nodes.push(Node { function: FUNCTIONS, ..Node::default() });
        for pseudo in 1..PSEUDO_FUNCTIONS.len() {
            tree.child(ROOT, FUNCTIONS + pseudo);
        }
        let mut walker = Walker::new(program.entry(0, 1, POSSIBLE_STACKS), MAX_DEPTH);
        let mut path = vec![tree.child(ROOT, walker.stack()[0].frame.function)];
        let has_room = |tree: &Self| {
            let leaves = tree.visits.len().min(tree.nodes.len() / 4) as u64;
            tree.bytes + leaves * TICKS_BYTES < target_bytes && tree.nodes.len() < MAX_NODES
        };
        loop {
            let kept = walker.advance(&program, rng);
            path.truncate(kept);
            for function in walker.functions().skip(kept) {
                if has_room(&tree) {
                    path.push(tree.child(path[path.len() - 1], function));
                }
            }
            tree.visits.push(path[path.len() - 1] as u32);
            if rng.percent(8) {
                tree.visits.push(rng.u32(1..PSEUDO_FUNCTIONS.len() as u32));
            }
            if !has_room(&tree) {
                return tree;
            }
        }
    }

    fn child(&mut self, parent: usize, function: usize) -> usize {
        let mut children = self.nodes[parent].children.iter().map(|&child| child as usize);
        children.find(|&child| self.nodes[child].function == function).unwrap_or_else(|| {
            let node = self.nodes.len();
            self.nodes.push(Node { function, parent, ..Node::default() });
            self.nodes[parent].children.push(node as u32);
            let call_frame = self.functions[function].call_frame.len() as u64;
            self.bytes += NODE_BYTES + call_frame + 2 * decimal::len(id(node));
            node
        })
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = String> {
        self.functions.iter().map(|function| function.name.clone())
    }

    /// The functions on a node's stack, leaf first, without the root.
    pub fn stack(&self, node: usize) -> impl Iterator<Item = usize> {
        successors(Some(node), |&node| Some(self.nodes[node].parent))
            .take_while(|&node| node != ROOT)
            .map(|node| self.nodes[node].function)
    }

    /// Writes the nodes depth first, as V8 does. Ids are in order of discovery, so not sorted.
    pub fn write(&self, text: &mut Vec<u8>, output: &mut Output) -> io::Result<()> {
        let mut pending = vec![ROOT as u32];
        while let Some(index) = pending.pop() {
            self.write_node(index as usize, text)?;
            pending.extend(self.nodes[index as usize].children.iter().rev());
            if !pending.is_empty() {
                text.push(b',');
            }
            output.drain_bytes_if_large(text)?;
        }
        Ok(())
    }

    fn write_node(&self, index: usize, text: &mut Vec<u8>) -> io::Result<()> {
        let Node { function, ref children, hits, .. } = self.nodes[index];
        let Function { call_frame, line, .. } = &self.functions[function];
        write!(text, r#"{{"id":{},"callFrame":{call_frame},"hitCount":{hits}"#, id(index))?;
        for (position, &child) in children.iter().enumerate() {
            text.extend_from_slice(if position == 0 { br#","children":["# } else { b"," });
            decimal::push(text, id(child as usize));
        }
        if !children.is_empty() {
            text.push(b']');
        }
        if let Some(line) = line
            && hits > 0
        {
            let (first, second) = (hits - hits / 3, hits / 3);
            write!(text, r#","positionTicks":[{{"line":{},"ticks":{first}}}"#, line + 2)?;
            if second > 0 {
                write!(text, r#",{{"line":{},"ticks":{second}}}"#, line + 5)?;
            }
            text.push(b']');
        }
        text.push(b'}');
        Ok(())
    }
}

fn functions(rng: &mut Rng) -> Vec<Function> {
    let function = |name: String, script: usize, url: &str, position: Option<(u32, u32)>| {
        let (line, column) =
            position.map_or((-1, -1), |(line, column)| (line as i32, column as i32));
        let source = format!(r#""scriptId":"{script}","url":"{url}""#);
        let call_frame = format!(
            r#"{{"functionName":"{name}",{source},"lineNumber":{line},"columnNumber":{column}}}"#
        );
        Function { name, call_frame, line: position.map(|(line, _)| line) }
    };
    let mut scripts = Vec::new();
    let mut functions = Vec::new();
    for method in Vocabulary::new().methods(&mut for_program(), FUNCTIONS) {
        let script = scripts.iter().position(|&seen| seen == method.module).unwrap_or_else(|| {
            scripts.push(method.module);
            scripts.len() - 1
        });
        let name = format!("{}{}{}", method.verb.to_lowercase(), method.class, method.object);
        let url = format!("file:///srv/app/node_modules/{}/lib/index.js", method.module);
        functions.push(function(name, 80 + script, &url, Some((rng.u32(..30_000), rng.u32(..40)))));
    }
    functions.extend(PSEUDO_FUNCTIONS.map(|name| function(name.to_owned(), 0, "", None)));
    functions
}
