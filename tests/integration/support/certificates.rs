//! Certificates made by openssl, in an app's folder. `NAME.pem` has its key in `NAME.key`.

use std::process::Command;

use super::App;

const NEW_KEY: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";

impl App {
    pub fn openssl(&self, args: &str) {
        let made = Command::new("openssl")
            .args(args.split_whitespace())
            .current_dir(&self.folder)
            .output()
            .unwrap();
        assert!(made.status.success(), "{made:?}");
    }

    pub fn make_authority(&self, name: &str) {
        self.openssl(&format!(
            "{NEW_KEY} -subj /CN={name} -keyout {name}.key -out {name}.pem"
        ));
    }

    /// It serves for a client, and for a server on 127.0.0.1.
    pub fn make_certificate(&self, name: &str, authority: &str) {
        self.openssl(&format!(
            "{NEW_KEY} -subj /CN={name} -keyout {name}.key -out {name}.pem
             -CA {authority}.pem -CAkey {authority}.key
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        ));
    }

    pub fn path_of(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub fn read_file(&self, name: &str) -> String {
        std::fs::read_to_string(self.path_of(name)).unwrap()
    }
}
