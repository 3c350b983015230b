//! Parses a module's declarations: its files, variables and functions.

use super::lexer::Lexer;
use super::{
    Declared, Function, InitialPointer, Number, Scope, StateSpace, Tree, Type, Variable, body,
};
use crate::Error;

/// A card's linker refuses variables long before this size.
const MAX_VARIABLE_BYTES: usize = u32::MAX as usize;

pub fn parse(text: &str) -> Result<Tree<'_>, Error> {
    let mut lexer = Lexer::new(text);
    let mut tree = Tree::default();
    if lexer.peek() != ".version" {
        return Err(lexer.expected("`.version`"));
    }
    let mut is_extern = false;
    while !lexer.peek().is_empty() {
        let follows_extern = std::mem::take(&mut is_extern);
        match lexer.peek() {
            ".version" | ".target" => drop(lexer.take_line()),
            ".address_size" => {
                lexer.take();
                lexer.expect("64")?;
            }
            ".visible" | ".weak" | ".common" | ".extern" => is_extern = lexer.take() == ".extern",
            ".file" => file(&mut lexer, &mut tree)?,
            ".section" => lexer.skip_past("}")?,
            ".pragma" | ".alias" => lexer.skip_past(";")?,
            ".entry" | ".func" => function(&mut lexer, &mut tree)?,
            _ => {
                let variable = variable(&mut lexer)?;
                tree.variables.push(Variable {
                    is_extern: follows_extern,
                    ..variable
                });
                lexer.expect(";")?;
            }
        }
    }
    Ok(tree)
}

/// `.file 1 "name"`, or with a folder before the name.
fn file(lexer: &mut Lexer, tree: &mut Tree) -> Result<(), Error> {
    let mut line = Lexer::new(lexer.take_line());
    let number = line
        .integer()
        .map_err(|_| lexer.error("`.file` lacks its number"))?;
    let mut parts = Vec::new();
    while line.peek().starts_with('"') {
        parts.push(line.take().trim_matches('"'));
    }
    tree.files.insert(number as u32, parts.join("/"));
    Ok(())
}

fn function<'a>(lexer: &mut Lexer<'a>, tree: &mut Tree<'a>) -> Result<(), Error> {
    let mut function = Function {
        is_kernel: lexer.take() == ".entry",
        ..Function::default()
    };
    function.results = parameters(lexer, &mut function.variables)?;
    function.name = lexer.name()?;
    function.parameters = parameters(lexer, &mut function.variables)?;
    while !lexer.accept("{") {
        match lexer.take() {
            "" => return Err(lexer.expected("a function's body")),
            ";" => return Ok(()),
            ".pragma" => lexer.skip_past(";")?,
            ".maxntid" | ".reqntid" => {
                let mut threads = lexer.integer()? as u64;
                while lexer.accept(",") {
                    threads = threads.saturating_mul(lexer.integer()? as u64);
                }
                function.max_threads = Some(threads);
            }
            _ => {}
        }
    }
    let mut scope = Scope::default();
    for (index, variable) in function.variables.iter().enumerate() {
        scope.names.insert(variable.name, Declared::Variable(index));
    }
    function.scopes.push(scope);
    body::parse(lexer, &mut function, tree)?;
    tree.functions.push(function);
    Ok(())
}

/// Appends a list in parentheses, if there is one, and gives its length.
fn parameters<'a>(lexer: &mut Lexer<'a>, list: &mut Vec<Variable<'a>>) -> Result<usize, Error> {
    let before = list.len();
    if lexer.accept("(") {
        while !lexer.accept(")") {
            list.push(variable(lexer)?);
            lexer.accept(",");
        }
    }
    Ok(list.len() - before)
}

/// `.global .align 4 .b8 name[8] = {1, 2}`
pub fn variable<'a>(lexer: &mut Lexer<'a>) -> Result<Variable<'a>, Error> {
    let space = lexer.peek().strip_prefix('.').and_then(StateSpace::named);
    let space = space.ok_or_else(|| lexer.expected("a declaration"))?;
    lexer.take();
    let mut ty = Type::U64;
    let mut align = 1;
    let mut count = 1usize;
    let mut is_pointer = false;
    while let Some(word) = lexer.peek().strip_prefix('.') {
        lexer.take();
        match word {
            // What follows `.ptr` describes the memory that is pointed at.
            "align" if is_pointer => drop(lexer.integer()?),
            "align" => align = (lexer.integer()? as usize).clamp(1, 1 << 16),
            "ptr" => is_pointer = true,
            "attribute" => lexer.skip_past(")")?,
            "v2" => count = 2,
            "v4" => count = 4,
            _ => ty = Type::named(word).unwrap_or(ty),
        }
    }
    let name = lexer.name()?;
    while lexer.accept("[") {
        let length = if lexer.peek() == "]" {
            0
        } else {
            lexer.integer()?
        };
        count = count.saturating_mul(length as usize);
        lexer.expect("]")?;
    }
    let mut variable = Variable {
        name,
        space,
        is_extern: false,
        element_bytes: ty.bytes(),
        bytes: count.saturating_mul(ty.bytes()),
        align: align.max(ty.bytes()),
        initial: Vec::new(),
        pointers: Vec::new(),
    };
    if variable.bytes > MAX_VARIABLE_BYTES {
        return Err(lexer.error(&format!("`{name}` is larger than 4 GiB")));
    }
    if lexer.accept("=") {
        initial_value(lexer, &mut variable, ty)?;
    }
    Ok(variable)
}

fn initial_value<'a>(
    lexer: &mut Lexer<'a>,
    variable: &mut Variable<'a>,
    ty: Type,
) -> Result<(), Error> {
    while lexer.peek() != ";" {
        if lexer.accept("{") || lexer.accept("}") || lexer.accept(",") {
            continue;
        }
        let number = if lexer.at_name() {
            Number::Integer(0)
        } else {
            lexer.number()?
        };
        // `0xFF00(name)` is the second byte of an address.
        let is_masked = lexer.accept("(");
        if lexer.at_name() {
            let start = variable.initial.len();
            let mut target = lexer.name()?;
            if target == "generic" && lexer.accept("(") {
                target = lexer.name()?;
                lexer.expect(")")?;
            }
            variable.pointers.push(InitialPointer {
                at: start..start + ty.bytes(),
                target,
                offset: lexer.offset()?,
                shift: number.bits(Type::U64).trailing_zeros() % 64,
            });
        }
        if is_masked {
            lexer.expect(")")?;
        }
        variable
            .initial
            .extend(&number.bits(ty).to_le_bytes()[..ty.bytes()]);
    }
    variable.bytes = variable.bytes.max(variable.initial.len());
    Ok(())
}
