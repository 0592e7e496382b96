//! The tables that all threads share.

use tracemill_engine::Buffer;
use tracemill_engine::stacks::{Frame, FunctionKind, StackId, StackTable};
use tracemill_model::Text;

use super::columns::{Column, Rows};
use super::document::{Profile, category};
use super::plan::{Cells, Form, Plan, Reader};
use crate::json::{Strings, longest};

const LIBRARY_RESOURCE: &str = "1";

pub(super) fn plan<'a>(profile: &'a Profile<'a>) -> Plan<'a> {
    let mut plan = Plan::default();
    plan.text(r#","shared":{"stringArray":"#).array(strings(profile));
    sources_and_resources(&mut plan, profile);
    functions(&mut plan, profile);
    frames(&mut plan, profile);
    stacks(&mut plan, profile);
    plan.text("}");
    plan
}

fn strings<'a>(profile: &'a Profile<'a>) -> Vec<Cells<'a>> {
    fn list<'a, T: Sync>(items: &'a [T], text: fn(&T) -> &str) -> Cells<'a> {
        let write = move |row: usize, out: &mut Buffer| {
            let text = Text::from(text(&items[row]));
            let mut room = out.room(2 + longest(text));
            room.put("\"");
            room.put_text(text);
            room.put("\"");
        };
        Cells::Written(items.len(), Box::new(write))
    }
    let flows = Rows { count: profile.columns.flows, frames: profile.columns.flow_frames };
    vec![
        list(&profile.symbols.functions, |function| &function.name),
        list(&profile.symbols.files, |file| file),
        list(&profile.symbols.libraries, |library| &library.name),
        list(&["Running"], |name| name),
        Cells::Taped(Column::FlowId, Reader::First, flows, Form::HexString),
    ]
}

fn sources_and_resources<'a>(plan: &mut Plan<'a>, profile: &'a Profile<'a>) {
    let (files, libraries) = (profile.symbols.files.len(), profile.symbols.libraries.len());
    let counting = |length, first: u64| {
        Cells::Computed(length, Form::Integer, Box::new(move |row| first + row as u64))
    };
    plan.table(",", "sources", files)
        .column("filename", counting(files, profile.first_file_string()));
    plan.constants(
        files,
        &[
            ("id", "null"),
            ("startLine", "1"),
            ("startColumn", "1"),
            ("sourceMapURL", "null"),
            ("content", "null"),
        ],
    );
    plan.table("},", "resourceTable", libraries)
        .column("name", counting(libraries, profile.first_library_string()));
    plan.constants(libraries, &[("host", "null"), ("type", LIBRARY_RESOURCE)]);
    plan.table("},", "sourceLocationTable", 0).text(r#","source":[],"line":[],"column":[]"#);
    plan.table("},", "nativeSymbols", 0)
        .text(r#","libIndex":[],"address":[],"name":[],"functionSize":[]}"#);
}

fn functions<'a>(plan: &mut Plan<'a>, profile: &'a Profile<'a>) {
    let (functions, length) = (&profile.symbols.functions, profile.symbols.functions.len());
    let is = |kind| {
        let write = move |row: usize, out: &mut Buffer| {
            out.put(if functions[row].kind == kind { "true" } else { "false" })
        };
        Cells::Written(length, Box::new(write))
    };
    plan.table(",", "funcTable", length)
        .column("name", Cells::Computed(length, Form::Integer, Box::new(|row| row as u64)))
        .optional("resource", length, "-1", |row| functions[row].library.map(Into::into))
        .optional("source", length, "null", |row| functions[row].file.map(Into::into))
        .optional("lineNumber", length, "null", |row| functions[row].line.map(Into::into))
        .optional("columnNumber", length, "null", |row| functions[row].column.map(Into::into))
        .column("isJS", is(FunctionKind::JavaScript))
        // Such frames stay when the viewer shows JavaScript alone.
        .column("relevantForJS", is(FunctionKind::Special))
        .constants(length, &[("originalLocation", "null")])
        .text("}");
}

fn frames<'a>(plan: &mut Plan<'a>, profile: &'a Profile<'a>) {
    let (symbols, frames, length) =
        (profile.symbols, &profile.symbols.frames, profile.symbols.frames.len());
    plan.table(",", "frameTable", length)
        .column(
            "func",
            Cells::Computed(length, Form::Integer32, Box::new(|row| frames[row].function.0.into())),
        )
        .column(
            "category",
            Cells::Computed(
                length,
                Form::Integer,
                Box::new(|row| category(frames[row].category).into()),
            ),
        )
        .optional("inlineDepth", length, "0", |row| Some(frames[row].inline_depth.into()))
        // The viewer takes every line to be in its function's file.
        .optional("line", length, "null", |row| {
            let Frame { function, line, file, .. } = frames[row];
            line.filter(|_| file.is_none() || file == symbols.function(function).file)
                .map(Into::into)
        })
        // The viewer keeps addresses in 32 bits with a sign. The function's name has them in full.
        .optional("address", length, "-1", |row| {
            frames[row].address.filter(|&address| i32::try_from(address).is_ok())
        })
        .optional("lib", length, "-1", |row| {
            symbols.function(frames[row].function).library.map(Into::into)
        })
        .constants(length, &[("subcategory", "0"), ("column", "null"), ("nativeSymbol", "null")])
        .constants(length, &[("innerWindowID", "0"), ("originalLocation", "null")])
        .text("}");
}

fn stacks<'a>(plan: &mut Plan<'a>, profile: &'a Profile<'a>) {
    let tables = [profile.gathered.sampled(), profile.slices];
    let column = |value: fn(&StackTable, StackId) -> u32| {
        let cells = |table: &'a StackTable| {
            Cells::Computed(
                table.ids().len(),
                Form::Integer32,
                Box::new(move |row| value(table, StackId(row as u32 + 1)).into()),
            )
        };
        tables.map(cells).into()
    };
    let prefix_offset = |table: &StackTable, id| match table.parent(id) {
        StackId::EMPTY => 0,
        parent => id.0 - parent.0,
    };
    plan.table(",", "stackTable", tables[0].ids().len() + tables[1].ids().len());
    plan.text(r#","frame":"#).array(column(|table, id| table.frame(id).0));
    plan.text(r#","prefixOffset":"#).array(column(prefix_offset)).text("}");
}
