//! The registers of one frame, and the step from them to those of its caller.

use gimli::{CfaRule, Encoding, EvaluationResult, Format, Register, UnwindExpression, Value};

use super::machine::Machine;
use super::rules::{Exit, Row, Rule};
use crate::perf::cursor::Cursor;
use crate::perf::sample::UserState;

/// It ends a loop in a faulty expression.
const MOST_OPERATIONS: u32 = 256;

pub(super) enum Step {
    Caller,
    Root,
}

pub(super) struct Walk<'a> {
    machine: &'static Machine,
    user: &'a UserState<'a>,
    /// The address of the copy.
    bottom: u64,
    pub(super) ip: u64,
    /// Whether `ip` follows a call. If not, a sample or a signal interrupted the frame there.
    pub(super) is_return: bool,
    is_innermost: bool,
    sp: u64,
    /// The values of [`Machine::followed`]. One that is lost matters only if a rule asks for it.
    followed: [Option<u64>; 3],
}

impl<'a> Walk<'a> {
    pub(super) fn new(machine: &'static Machine, user: &'a UserState<'a>) -> Option<Self> {
        let get = |it| user.register((machine.perf_number)(it)?).filter(|_| user.is_64_bit);
        let (ip, sp) = (get(machine.instruction_pointer)?, get(machine.stack_pointer)?);
        let followed = machine.followed.map(get);
        let (is_return, is_innermost) = (false, true);
        Some(Self { machine, user, bottom: sp, ip, is_return, is_innermost, sp, followed })
    }

    /// Gives nothing if the caller cannot be found.
    pub(super) fn step(&mut self, exit: &Exit<'_>) -> Option<Step> {
        match exit {
            Exit::Row(row) => self.by_row(row),
            // Most such code is a stub, which has no frame.
            Exit::Unlisted if !self.is_return => self.without_frame(),
            Exit::Unlisted | Exit::NoTables => self.by_frame_pointer(),
            Exit::Faulty => None,
        }
    }

    fn by_row(&mut self, row: &Row<'_>) -> Option<Step> {
        if matches!(row.return_address, Rule::Undefined) {
            return Some(Step::Root);
        }
        let cfa = match &row.cfa {
            CfaRule::RegisterAndOffset { register, offset } => {
                self.register(*register)?.checked_add_signed(*offset)?
            }
            CfaRule::Expression(expression) => self.evaluate(row, expression, None)?,
        };
        let ip = self.restore(row, &row.return_address, cfa, None)?;
        self.followed =
            std::array::from_fn(|it| self.restore(row, &row.followed[it], cfa, self.followed[it]));
        self.enter(ip, cfa, !row.is_signal)
    }

    fn without_frame(&mut self) -> Option<Step> {
        match self.machine.has_link_register {
            true => self.enter(self.followed[2]?, self.sp, true),
            false => self.enter(self.read(self.sp)?, self.sp.checked_add(8)?, true),
        }
    }

    fn by_frame_pointer(&mut self) -> Option<Step> {
        let frame = self.followed[0]?;
        if frame == 0 {
            return Some(Step::Root);
        }
        let sp = frame.checked_add(16)?;
        self.followed = [self.read(frame), None, None];
        self.enter(self.read(frame + 8)?, sp, true)
    }

    fn enter(&mut self, ip: u64, sp: u64, is_return: bool) -> Option<Step> {
        let ip = ip & self.machine.address_mask;
        if ip == 0 {
            return Some(Step::Root);
        }
        // A function that made a call has a frame, so its caller's is further up.
        if sp < self.sp || sp == self.sp && (self.is_return || ip == self.ip) {
            return None;
        }
        (self.ip, self.sp, self.is_return, self.is_innermost) = (ip, sp, is_return, false);
        Some(Step::Caller)
    }

    /// The caller's value of a register that now has `value`.
    #[inline]
    fn restore(&self, row: &Row<'_>, rule: &Rule, cfa: u64, value: Option<u64>) -> Option<u64> {
        let place = match rule {
            Rule::SameValue => return value,
            Rule::Offset(offset) => cfa.checked_add_signed(*offset)?,
            Rule::Expression(expression) => self.evaluate(row, expression, Some(cfa))?,
            Rule::ValOffset(offset) => return cfa.checked_add_signed(*offset),
            Rule::ValExpression(expression) => return self.evaluate(row, expression, Some(cfa)),
            Rule::Register(register) => return self.register(*register),
            _ => return None,
        };
        // Compilers keep the rule of a register that an epilogue has popped already.
        if place < self.sp && !self.is_return { value } else { self.read(place) }
    }

    #[inline]
    fn register(&self, register: Register) -> Option<u64> {
        let machine = self.machine;
        if register == machine.stack_pointer {
            Some(self.sp)
        } else if let Some(index) = machine.followed.iter().position(|&it| it == register) {
            self.followed[index]
        } else if register == machine.instruction_pointer {
            Some(self.ip)
        } else {
            self.user.register((machine.perf_number)(register)?).filter(|_| self.is_innermost)
        }
    }

    #[inline]
    fn read(&self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.checked_sub(self.bottom)?).ok()?;
        Cursor(self.user.stack.get(offset..)?).u64()
    }

    #[cold]
    fn evaluate(
        &self,
        row: &Row<'_>,
        expression: &UnwindExpression<usize>,
        cfa: Option<u64>,
    ) -> Option<u64> {
        let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };
        let mut evaluation = row.expression(expression)?.evaluation(encoding);
        evaluation.set_max_iterations(MOST_OPERATIONS);
        if let Some(cfa) = cfa {
            evaluation.set_initial_value(cfa);
        }
        let mut state = evaluation.evaluate();
        loop {
            state = match state.ok()? {
                EvaluationResult::Complete => {
                    return evaluation.value_result()?.to_u64(u64::MAX).ok();
                }
                EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                    evaluation.resume_with_memory(Value::Generic(self.read(address)?))
                }
                EvaluationResult::RequiresRegister { register, .. } => {
                    evaluation.resume_with_register(Value::Generic(self.register(register)?))
                }
                _ => return None,
            };
        }
    }
}
