//! The nodes of a call tree, as a file lists them.

use super::frames::{CallFrame, FrameReader, FunctionNumber};
use crate::json::rows::Rows;
use crate::json::{Fault, Parsed, Parser};
use crate::textual_id;

/// The `nodes` of a `.cpuprofile`.
pub(crate) const NODE_ROWS: Rows = Rows {
    marker: b"callFrame",
    followers: &[b"startTime", b"endTime", b"samples", b"timeDeltas"],
    likely_followers: &[],
    may_stay_open: false,
};

/// What a file calls a node.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct NodeId(pub(super) u64);

impl NodeId {
    #[inline(always)]
    pub(super) fn read(parser: &mut Parser<'_>) -> Parsed<Self> {
        parser.small_integer().map_or_else(|| parser.scalar().map(textual_id::number), Ok).map(Self)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub(super) id: NodeId,
    pub(super) function: FunctionNumber,
    pub(super) hits: u32,
}

/// Some nodes of one profile. Those that are here are named by their index.
#[derive(Default)]
pub(crate) struct NodeList {
    pub(super) nodes: Vec<Node>,
    /// A node and its child.
    pub(super) children: Vec<(u32, NodeId)>,
    /// A node and its parent.
    pub(super) parents: Vec<(u32, NodeId)>,
    /// A node and the one that it is written inside.
    pub(super) nested: Vec<(u32, u32)>,
    /// A node, a line, and its self samples there.
    pub(super) ticks: Vec<(u32, u32, u32)>,
}

impl NodeList {
    /// Adds a node, or nothing if it is malformed.
    #[inline]
    pub(super) fn read_node(
        &mut self,
        parser: &mut Parser<'_>,
        frames: &mut FrameReader<'_>,
    ) -> Parsed<()> {
        let lengths = (self.children.len(), self.parents.len(), self.ticks.len());
        let (index, mut id, mut function, mut hits) = (self.nodes.len() as u32, None, None, 0);
        let outcome = parser.members(|parser, key| {
            match key {
                b"id" => id = Some(NodeId::read(parser)?),
                b"callFrame" => function = Some(frames.read(parser)?),
                b"hitCount" if parser.peek()? != b'n' => hits = parser.integer()?,
                b"parent" if parser.peek()? != b'n' => {
                    self.parents.push((index, NodeId::read(parser)?))
                }
                b"children" => parser.items(|parser| {
                    NodeId::read(parser).map(|child| self.children.push((index, child)))
                })?,
                b"positionTicks" => self.read_ticks(index, parser)?,
                _ => parser.skip()?,
            }
            Ok(())
        });
        if let (Ok(()), Some(id), Some(function)) = (outcome, id, function) {
            self.nodes.push(Node { id, function, hits });
            return Ok(());
        }
        self.children.truncate(lengths.0);
        self.parents.truncate(lengths.1);
        self.ticks.truncate(lengths.2);
        outcome.and(Err(Fault::Bad))
    }

    fn read_ticks(&mut self, node: u32, parser: &mut Parser<'_>) -> Parsed<()> {
        parser.items(|parser| {
            let (mut line, mut ticks) = (0i64, 0);
            parser.members(|parser, key| match key {
                b"line" => parser.integer().map(|value| line = value),
                b"ticks" => parser.integer().map(|value| ticks = value),
                _ => parser.skip(),
            })?;
            self.ticks.extend(
                u32::try_from(line).ok().filter(|&line| line > 0).map(|line| (node, line, ticks)),
            );
            Ok(())
        })
    }

    /// Adds a member of a Chrome trace's `stackFrames`.
    pub(super) fn read_stack_frame(
        &mut self,
        parser: &mut Parser<'_>,
        frames: &FrameReader<'_>,
    ) -> Parsed<()> {
        let (id, mut frame, mut parent) =
            (NodeId(textual_id::number(parser.key()?)), CallFrame::default(), None);
        parser.members(|parser, key| match key {
            b"name" => frame.read_field(parser, b"functionName"),
            // It is the module.
            b"category" => frame.read_field(parser, b"url"),
            b"parent" if parser.peek()? != b'n' => NodeId::read(parser).map(|id| parent = Some(id)),
            _ => parser.skip(),
        })?;
        frame.is_not_script = true;
        self.parents.extend(parent.map(|parent| (self.nodes.len() as u32, parent)));
        self.nodes.push(Node { id, function: frames.functions.number(&frame), hits: 0 });
        Ok(())
    }

    /// Reads the `head` of the old form, whose nodes are written inside each other.
    pub(super) fn read_tree(parser: &mut Parser<'_>, frames: &mut FrameReader<'_>) -> Parsed<Self> {
        let (mut list, mut own_frames, mut open) = (Self::default(), Vec::new(), Vec::<u32>::new());
        let mut in_children = true;
        while list.nodes.is_empty() || !open.is_empty() {
            parser.eat(b',');
            let index = open.last().copied().unwrap_or_default();
            if in_children && (open.is_empty() || !parser.eat(b']')) {
                parser.expect(b'{')?;
                list.nested.extend(open.last().map(|&parent| (list.nodes.len() as u32, parent)));
                open.push(list.nodes.len() as u32);
                list.nodes.push(Node::default());
                // Only the head's line tells how the others count, so it needs one.
                let line = own_frames.is_empty().into();
                own_frames.push(Some(CallFrame::at_line(line)));
                in_children = false;
            } else if in_children {
                in_children = false;
            } else if parser.eat(b'}') {
                open.pop();
                in_children = true;
            } else {
                let (node, frame) =
                    (&mut list.nodes[index as usize], &mut own_frames[index as usize]);
                match (parser.key()?, frame) {
                    (b"id", _) => node.id = NodeId::read(parser)?,
                    (b"hitCount", _) => node.hits = parser.integer()?,
                    (b"callFrame", frame) => (node.function, *frame) = (frames.read(parser)?, None),
                    (b"children", _) if parser.eat(b'[') => in_children = true,
                    (b"positionTicks", _) => list.read_ticks(index, parser)?,
                    (key, Some(frame)) => frame.read_field(parser, key)?,
                    (_, None) => parser.skip()?,
                }
            }
        }
        // This form counts from 1, except from converters, which give the head line -1.
        let excess = u32::from(own_frames[0].as_ref().is_none_or(|head| head.line > 0));
        for (node, frame) in list.nodes.iter_mut().zip(own_frames) {
            if let Some(mut frame) = frame {
                [frame.line, frame.column] =
                    [frame.line, frame.column].map(|at| at.saturating_sub(excess));
                node.function = frames.functions.number(&frame);
            }
        }
        Ok(list)
    }
}
