//! usage: embed MODEL OUTPUT TOKEN...

use std::{env, error::Error, fs};

use ort::{session::Session, value::Tensor};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().collect();
    let tokens: Vec<i64> = arguments[3..]
        .iter()
        .map(|text| text.parse())
        .collect::<Result<_, _>>()?;
    let count = tokens.len();

    let environment = ort::init().build()?;
    let mut session = Session::builder(&environment)?
        .with_intra_threads(2)?
        .commit_from_file(&arguments[1])?;
    let outputs = session.run(ort::inputs! {
        "input_ids" => Tensor::from_array(([1, count], tokens))?,
        "attention_mask" => Tensor::from_array(([1, count], vec![1_i64; count]))?,
        "token_type_ids" => Tensor::from_array(([1, count], vec![0_i64; count]))?,
    })?;

    let (_, numbers) = outputs[0].try_extract_tensor::<f32>()?;
    let bytes: Vec<u8> = numbers
        .iter()
        .flat_map(|number| number.to_le_bytes())
        .collect();
    fs::write(&arguments[2], bytes)?;
    print!("{}", fs::read_to_string("/proc/self/maps")?);
    Ok(())
}
