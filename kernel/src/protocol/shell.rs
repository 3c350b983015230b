//! Answers the requests on the shell channel, one at a time.

use super::broadcasts::{Broadcast, Bundle, DisplayData, Empty, Exception};
use super::channel::{self, Channel};
use super::history::History;
use super::language::{Completeness, Control, Language};
use super::replies::{
    CommInfoReply, CompleteMetadata, CompleteReply, ExecuteReply, Executed, InspectReply,
    IsCompleteReply, Payload, Reply, TypedMatch,
};
use super::requests::{CursorRequest, ExecuteRequest, Request};
use super::wire::{Message, Parent};
use std::collections::{BTreeMap, VecDeque};

/// After an error, how many milliseconds to wait for each further cell that was sent with it.
const QUEUE_PATIENCE: i64 = 30;

pub struct Shell<'a, L> {
    channel: &'a Channel,
    language: L,
    execution_count: u64,
    history: History,
    /// Requests that were waiting when a cell failed.
    aborted: VecDeque<Message>,
}

impl<'a, L: Language> Shell<'a, L> {
    pub fn new(channel: &'a Channel, language: L) -> Self {
        Self {
            channel,
            language,
            execution_count: 0,
            history: History::default(),
            aborted: VecDeque::new(),
        }
    }

    pub fn serve(mut self, control: &impl Control) -> ! {
        let channel = self.channel;
        while !self.language.wants_exit() {
            let waiting = self.aborted.pop_front();
            let is_aborted = waiting.is_some();
            if let Some(message) = waiting.or_else(|| channel.receive()) {
                channel.handle(&message, control, || self.answer(&message, is_aborted));
            }
        }
        channel::exit(control)
    }

    fn answer(&mut self, message: &Message, is_aborted: bool) {
        let channel = self.channel;
        match &message.request {
            Request::Execute(_) if is_aborted => self.reply_to_execute(message, Reply::Aborted),
            Request::Execute(request) => {
                let status = self.execute(&message.parent, request);
                self.reply_to_execute(message, status);
            }
            Request::Complete(request) => {
                channel.reply(message, &Reply::Ok(self.complete(request)));
            }
            Request::Inspect(request) => channel.reply(message, &Reply::Ok(self.inspect(request))),
            Request::IsComplete(request) => {
                channel.reply(message, &self.is_complete(&request.code));
            }
            Request::History(request) => {
                channel.reply(message, &Reply::Ok(self.history.answer(request)));
            }
            Request::CommInfo => {
                channel.reply(message, &Reply::Ok(CommInfoReply { comms: Empty {} }));
            }
            Request::CommOpen(request) => {
                let refusal = Broadcast::CommClose {
                    comm_id: &request.comm_id,
                    data: Empty {},
                };
                channel.outputs.publish(&message.parent, &refusal);
            }
            Request::Malformed(reason) if message.msg_type == "execute_request" => {
                self.reply_to_execute(message, channel::refusal(reason));
            }
            Request::Malformed(reason) => {
                channel.reply(message, &channel::refusal::<Empty>(reason));
            }
            _ => {}
        }
    }

    fn reply_to_execute(&self, message: &Message, status: Reply<Executed>) {
        let reply = ExecuteReply {
            execution_count: self.execution_count,
            status,
        };
        self.channel.reply(message, &reply);
    }

    fn execute(&mut self, parent: &Parent, request: &ExecuteRequest) -> Reply<Executed> {
        let outputs = &self.channel.outputs;
        if request.stores_history() {
            self.execution_count += 1;
        }
        let execution_count = self.execution_count;
        let code = &request.code;
        if !request.silent {
            let input = Broadcast::ExecuteInput {
                code,
                execution_count,
            };
            outputs.publish(parent, &input);
        }
        outputs.begin_cell(parent, execution_count, request);
        let outcome = self.language.execute(code, execution_count);
        let result = outputs.end_cell();
        if request.stores_history() {
            let text = result.as_ref().and_then(|value| value.data.plain_text());
            self.history.add(execution_count, code, text);
        }
        match outcome {
            Ok(()) => Reply::Ok(self.succeed(request)),
            Err(exception) => Reply::Error(self.fail(parent, request, exception.capped())),
        }
    }

    fn succeed(&mut self, request: &ExecuteRequest) -> Executed {
        let mut user_expressions = BTreeMap::new();
        for (name, expression) in request.user_expressions.iter().flatten() {
            user_expressions.insert(name.clone(), self.evaluate(expression));
        }
        let mut payload = Vec::new();
        if self.language.wants_exit() {
            payload.push(Payload::AskExit { keepkernel: false });
        }
        Executed {
            payload,
            user_expressions,
        }
    }

    fn evaluate(&mut self, expression: &str) -> Reply<DisplayData> {
        self.channel.outputs.begin_expression();
        let outcome = self.language.evaluate(expression, self.execution_count);
        let value = self.channel.outputs.end_cell();
        match outcome {
            Ok(()) => Reply::Ok(value.unwrap_or_else(|| Bundle::new().into())),
            Err(exception) => Reply::Error(exception.capped()),
        }
    }

    fn fail(&mut self, parent: &Parent, request: &ExecuteRequest, error: Exception) -> Exception {
        let channel = self.channel;
        if !request.silent {
            channel.outputs.publish(parent, &Broadcast::Error(&error));
        }
        // The queue is taken before the reply goes out, so that a request that answers it does run.
        if request.stops_on_error() {
            while channel.socket.poll(zmq::POLLIN, QUEUE_PATIENCE) == Ok(1) {
                self.aborted.extend(channel.receive());
            }
        }
        error
    }

    fn complete(&mut self, request: &CursorRequest) -> CompleteReply {
        let code = &request.code;
        let cursor = request.cursor();
        let mut found = self.language.complete(code, cursor);
        if found.matches.is_empty() {
            found.replaces = cursor..cursor;
        }
        let code_points = |bytes| code[..code.floor_char_boundary(bytes)].chars().count();
        let start = code_points(found.replaces.start);
        let end = code_points(found.replaces.end);
        let mut matches = Vec::new();
        let mut types = Vec::new();
        for completion in found.matches {
            matches.push(completion.text.clone());
            types.push(TypedMatch {
                start,
                end,
                text: completion.text,
                r#type: completion.kind,
            });
        }
        CompleteReply {
            matches,
            cursor_start: start,
            cursor_end: end,
            metadata: CompleteMetadata { types },
        }
    }

    fn inspect(&mut self, request: &CursorRequest) -> InspectReply {
        let found = self.language.inspect(&request.code, request.cursor());
        InspectReply {
            found: found.is_some(),
            data: found.unwrap_or_default().into(),
            metadata: Empty {},
        }
    }

    fn is_complete(&self, code: &str) -> IsCompleteReply {
        match self.language.is_complete(code) {
            Completeness::Complete => IsCompleteReply::Complete,
            Completeness::Incomplete => IsCompleteReply::Incomplete {
                indent: self.language.indent(code),
            },
            Completeness::Invalid => IsCompleteReply::Invalid,
        }
    }
}
