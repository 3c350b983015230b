//! Parses a function's body: scopes, registers, labels and instructions.

use super::lexer::Lexer;
use super::{
    Declared, Function, LineMark, Operand, Position, Scope, Statement, Tree, Type, parser,
};
use crate::Error;

/// Reads from after the opening brace to the closing one.
pub fn parse<'a>(
    lexer: &mut Lexer<'a>,
    function: &mut Function<'a>,
    tree: &mut Tree<'a>,
) -> Result<(), Error> {
    let mut open = Some(0);
    let mut mark = None;
    while let Some(scope) = open {
        match lexer.peek() {
            "{" => {
                lexer.take();
                function.scopes.push(Scope {
                    parent: open,
                    ..Scope::default()
                });
                open = Some(function.scopes.len() - 1);
            }
            "}" => {
                lexer.take();
                open = function.scopes[scope].parent;
            }
            ";" | ".pragma" => lexer.skip_past(";")?,
            ".loc" => {
                mark = Some(tree.marks.len());
                tree.marks.push(line_mark(lexer, tree.functions.len())?);
            }
            ".reg" => registers(lexer, &mut function.scopes[scope])?,
            directive if directive.starts_with('.') => {
                let variable = parser::variable(lexer)?;
                lexer.expect(";")?;
                let declared = Declared::Variable(function.variables.len());
                function.scopes[scope].names.insert(variable.name, declared);
                function.variables.push(variable);
            }
            _ => {
                let guard = guard(lexer)?;
                let opcode = lexer.name()?;
                if lexer.accept(":") {
                    let declared = label(lexer, function.statements.len())?;
                    function.scopes[scope].names.insert(opcode, declared);
                    continue;
                }
                let operands = operands(lexer, ";", 0)?;
                function.statements.push(Statement {
                    guard,
                    opcode,
                    operands,
                    scope,
                    mark,
                });
            }
        }
    }
    Ok(())
}

/// `.loc 2 517 5, function_name $name, inlined_at 1 12 5`
fn line_mark(lexer: &mut Lexer, function: usize) -> Result<LineMark, Error> {
    lexer.take();
    let mut mark = LineMark {
        position: position(lexer)?,
        inlined_at: None,
        function,
    };
    while lexer.accept(",") {
        if lexer.take() == "inlined_at" {
            mark.inlined_at = Some(position(lexer)?);
        } else {
            lexer.take();
            lexer.offset()?;
        }
    }
    Ok(mark)
}

fn position(lexer: &mut Lexer) -> Result<Position, Error> {
    Ok([lexer.integer()?, lexer.integer()?, lexer.integer()?].map(|number| number as u32))
}

/// `.reg .b32 %r<6>, low;`
fn registers<'a>(lexer: &mut Lexer<'a>, scope: &mut Scope<'a>) -> Result<(), Error> {
    lexer.take();
    let Some(ty) = lexer.peek().strip_prefix('.').and_then(Type::named) else {
        // Such as `.b128`. An instruction that uses the register is refused, by its name.
        return lexer.skip_past(";");
    };
    lexer.take();
    loop {
        let name = lexer.name()?;
        if lexer.accept("<") {
            lexer.skip_past(">")?;
            scope.families.insert(name, ty);
        } else {
            scope.names.insert(name, Declared::Register(ty));
        }
        if !lexer.accept(",") {
            return lexer.expect(";");
        }
    }
}

fn guard<'a>(lexer: &mut Lexer<'a>) -> Result<Option<(&'a str, bool)>, Error> {
    if !lexer.accept("@") {
        return Ok(None);
    }
    let is_negated = lexer.accept("!");
    Ok(Some((lexer.name()?, is_negated)))
}

fn label<'a>(lexer: &mut Lexer<'a>, next_statement: usize) -> Result<Declared<'a>, Error> {
    if lexer.accept(".branchtargets") {
        let targets = operands(lexer, ";", 0)?;
        return Ok(Declared::BranchTargets(
            targets.iter().filter_map(Operand::name).collect(),
        ));
    }
    if lexer.accept(".callprototype") || lexer.accept(".calltargets") {
        lexer.skip_past(";")?;
    }
    Ok(Declared::Label(next_statement))
}

fn operands<'a>(lexer: &mut Lexer<'a>, close: &str, depth: u32) -> Result<Vec<Operand<'a>>, Error> {
    const MAX_DEPTH: u32 = 8;
    if depth > MAX_DEPTH {
        return Err(lexer.error("brackets nest too deeply"));
    }
    let mut list = Vec::new();
    while !lexer.accept(close) {
        if !list.is_empty() && !lexer.accept(",") {
            return Err(lexer.expected(&format!("`,` or `{close}`")));
        }
        let mut next = operand(lexer, depth + 1)?;
        if lexer.accept("|") {
            next = Operand::Vector(vec![next, Operand::Name(lexer.name()?)]);
        }
        list.push(next);
    }
    Ok(list)
}

fn operand<'a>(lexer: &mut Lexer<'a>, depth: u32) -> Result<Operand<'a>, Error> {
    if lexer.accept("{") {
        return operands(lexer, "}", depth).map(Operand::Vector);
    }
    if lexer.accept("(") {
        return operands(lexer, ")", depth).map(Operand::List);
    }
    if lexer.accept("!") {
        return lexer.name().map(Operand::Not);
    }
    if lexer.accept("[") {
        let inside = operands(lexer, "]", depth)?;
        return Ok(match inside[..] {
            [Operand::Name(name)] => Operand::Address(Some(name), 0),
            [Operand::Sum(name, offset)] => Operand::Address(Some(name), offset),
            [Operand::Number(number)] => Operand::Address(None, number.bits(Type::U64) as i64),
            // A texture and its coordinates.
            _ => Operand::List(inside),
        });
    }
    if !lexer.at_name() {
        return lexer.number().map(Operand::Number);
    }
    let name = lexer.take();
    Ok(match lexer.offset()? {
        0 => Operand::Name(name),
        offset => Operand::Sum(name, offset),
    })
}
