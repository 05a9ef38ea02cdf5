//! One invented statement in each format: 1,000.00 EUR, then a deposit of 9,412.07 on 2 March 2026
//! and a payment of 1,200.00 on 17 March.

use std::io::Write;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use rawzip::{CompressionMethod, ZipArchiveWriter};

use crate::providers::bank::{Format, Options};

pub const AMOUNTS: [i64; 2] = [941_207, -120_000];

pub const ALL: [(Format, &str); 5] = [
    (Format::Camt053, CAMT),
    (Format::Mt940, MT940),
    (Format::Ofx, OFX),
    (Format::Bai2, BAI2),
    (Format::Csv, CSV),
];

pub const CAMT: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02"><BkToCstmrStmt>
<Stmt><Acct><Id><IBAN>DE001234</IBAN></Id><Ccy>EUR</Ccy></Acct>
<Bal><Tp><CdOrPrtry><Cd>OPBD</Cd></CdOrPrtry></Tp><Amt Ccy="EUR">1000.00</Amt>
<CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>2026-03-01</Dt></Dt></Bal>
<Bal><Tp><CdOrPrtry><Cd>CLBD</Cd></CdOrPrtry></Tp><Amt Ccy="EUR">9212.07</Amt>
<CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>2026-03-31</Dt></Dt></Bal>
<Ntry><Amt Ccy="EUR">9412.07</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts>BOOK</Sts>
<BookgDt><Dt>2026-03-02</Dt></BookgDt><ValDt><Dt>2026-03-03</Dt></ValDt>
<NtryDtls><TxDtls><RmtInf><Ustrd>STRIPE po_1A</Ustrd><Ustrd>bc</Ustrd></RmtInf></TxDtls></NtryDtls>
</Ntry>
<Ntry><Amt Ccy="EUR">1200</Amt><CdtDbtInd>DBIT</CdtDbtInd><Sts>BOOK</Sts>
<BookgDt><Dt>2026-03-17</Dt></BookgDt><AddtlNtryInf>Rent Müller</AddtlNtryInf></Ntry>
</Stmt></BkToCstmrStmt></Document>
"#;

pub const MT940: &str = "\
:20:MARCH
:25:DE001234
:28C:3/1
:60F:C260301EUR1000,00
:61:2603030302C9412,07NTRFNONREF
:86:STRIPE po_1A
bc
:61:260317D1200,NTRFNONREF
:86:Rent Müller
:62F:C260331EUR9212,07
-
";

pub const OFX: &str = "\
OFXHEADER:100
CHARSET:1252

<OFX><BANKMSGSRSV1><STMTTRNRS><STMTRS><CURDEF>EUR
<BANKACCTFROM><ACCTID>DE001234</BANKACCTFROM>
<BANKTRANLIST><DTSTART>20260301<DTEND>20260331
<STMTTRN><TRNTYPE>CREDIT<DTPOSTED>20260302<TRNAMT>9412.07<FITID>1<NAME>STRIPE<MEMO>po_1Abc</STMTTRN>
<STMTTRN><TRNTYPE>DEBIT<DTPOSTED>20260317<TRNAMT>-1200.00<FITID>2<NAME>Rent Müller</STMTTRN>
</BANKTRANLIST><LEDGERBAL><BALAMT>9212.07<DTASOF>20260331</LEDGERBAL>
<AVAILBAL><BALAMT>5.00<DTASOF>20260331</AVAILBAL>
</STMTRS></STMTTRNRS></BANKMSGSRSV1></OFX>
";

pub const BAI2: &str = "\
01,BANK,SHOP,260401,0800,1,,,2/
02,SHOP,BANK,1,260302,,EUR,2/
03,DE001234,,010,100000,,,015,1041207,,/
16,195,941207,,,,STRIPE po_1A
88,bc
49,2082414,4/
98,2082414,1,6/
02,SHOP,BANK,1,260317,,EUR,2/
03,DE001234,,010,1041207,,,015,921207,,/
16,495,120000,,,,Rent Müller
49,2082414,3/
98,2082414,1,5/
99,4164828,2,13/
";

pub const CSV: &str = "\
Date,Account,Text,Amount,Balance
2026-03-02,DE001234,STRIPE po_1Abc,9412.07,10412.07
2026-03-17,DE001234,Rent Müller,-1200.00,9212.07
";

/// Options under which all of the samples are read.
pub fn options() -> Options {
    with_layout("amount = 'Amount'\nbalance = 'Balance'\naccount = 'Account'")
}

/// A layout with these keys, beside the date, the reference and the currency.
pub fn with_layout(keys: &str) -> Options {
    let mut layout = format!("date = 'Date'\nreference = 'Text'\n{keys}");
    if !keys.contains("currency") {
        layout.push_str("\ncurrency = 'EUR'");
    }
    Options {
        csv: Some(toml::from_str(&layout).unwrap()),
        ..Options::default()
    }
}

pub fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = ZipArchiveWriter::new(&mut bytes);
    for (name, content) in files {
        let file = archive.new_file(*name);
        let file = file.compression_method(CompressionMethod::DEFLATE);
        let (mut entry, config) = file.start().unwrap();

        let mut writer = config.wrap(DeflateEncoder::new(&mut entry, Compression::fast()));
        writer.write_all(content.as_bytes()).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
    bytes
}
